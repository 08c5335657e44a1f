#include "kit/hub/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "kit/common/transfer.h"

enum { MAX_REDIRECTS = 10, MAX_FAILURES = 4, CONNECT_SECONDS = 20, STALL_SECONDS = 120 };

struct el_http {
    const eligo_hub *hub;
    CURL *curl;
    struct curl_slist *authorization;
    char detail[CURL_ERROR_SIZE];

    /* During a request */
    el_get *get;
    el_error *err;
    bool aborted; /* a callback has failed, and set *err */
};

void el_put_url_part(el_buffer *out, const char *text, const char *keep)
{
    for (; *text; text++) {
        const char c = *text;
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
            strchr("-._~", c) || strchr(keep, c))
            el_put_char(out, c);
        else
            el_putf(out, "%%%02X", (unsigned char)c);
    }
}

/* ---- libcurl's callbacks ---- */

static bool is_success(long status)
{
    return status == 200 || status == 206;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the type */
static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    el_http *http = context;
    el_get *get = http->get;
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &get->status);
    http->aborted =
        is_success(get->status) && !get->on_data(get, (el_str){data, size * count}, http->err);
    return http->aborted ? 0 : size * count;
}

/* Link: <URL>; rel="next" */
static size_t on_header(char *data, size_t size, size_t count, void *context)
{
    const el_http *http = context;
    const el_str line = {data, size * count};
    const char *start = memchr(data, '<', line.size), *end = memchr(data, '>', line.size);
    if (http->get->next && start && end > start && el_str_contains(line, "rel=\"next\"") &&
        el_str_is_nocase((el_str){data, 5}, "link:")) {
        el_buffer_cut(http->get->next, 0);
        el_put_str(http->get->next, (el_str){start + 1, (size_t)(end - start - 1)});
    }
    return line.size;
}

static int on_tick(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    el_http *http = context;
    (void)a, (void)b, (void)c, (void)d;
    if (!http->aborted && http->get->on_progress)
        http->aborted = !http->get->on_progress(http->get, http->err);
    return http->aborted;
}

/* ---- Opening ---- */

static void configure(el_http *http)
{
    CURL *curl = http->curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "eligo/" ELIGO_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->detail);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    el_trust_named_certificates(curl);
}

bool el_http_open(el_http **out, const eligo_hub *hub, el_error *err)
{
    el_http *http = el_new(1, sizeof *http);
    *out = http;
    if (!http)
        return el_fail_memory(err);
    el_buffer header = {0};
    if (hub->token)
        el_putf(&header, "Authorization: Bearer %s", hub->token);
    if (hub->token && !header.failed)
        http->authorization = curl_slist_append(NULL, header.data);
    el_buffer_free(&header);
    http->hub = hub;
    http->curl = curl_easy_init();
    if (http->curl && (!hub->token || http->authorization)) {
        configure(http);
        return true;
    }
    el_http_close(http);
    *out = NULL;
    return el_fail_memory(err);
}

void el_http_close(el_http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    curl_slist_free_all(http->authorization);
    free(http);
}

/* ---- Requests ---- */

/* "scheme://host:port" as libcurl will read the URL. False unless it is HTTP or HTTPS. */
static bool origin_of(char origin[512], const char *url)
{
    CURLU *parsed = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL;
    const bool ok = parsed && !curl_url_set(parsed, CURLUPART_URL, url, 0) &&
                    !curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) &&
                    !curl_url_get(parsed, CURLUPART_HOST, &host, 0) &&
                    !curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) &&
                    (strcmp(scheme, "https") == 0 || strcmp(scheme, "http") == 0) &&
                    snprintf(origin, 512, "%s://%s:%s", scheme, host, port) < 512;
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
    return ok;
}

static bool is_transient(CURLcode code)
{
    return code == CURLE_PARTIAL_FILE || code == CURLE_OPERATION_TIMEDOUT ||
           code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
}

static bool get_once(el_http *http, const char *url, el_error *err)
{
    el_get *get = http->get;
    char hub_origin[512], origin[512], range[32];
    if (!origin_of(hub_origin, http->hub->endpoint))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "HF_ENDPOINT is not an http or https URL");
    if (!origin_of(origin, url))
        return el_fail(err, ELIGO_ERR_NETWORK, "%s redirected to a URL that is not http or https",
                       hub_origin);
    snprintf(range, sizeof range, "%" PRIu64 "-", get->from);
    curl_easy_setopt(http->curl, CURLOPT_URL, url);
    curl_easy_setopt(http->curl, CURLOPT_RANGE, get->from ? range : NULL);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER,
                     strcmp(origin, hub_origin) == 0 ? http->authorization : NULL);
    const CURLcode code = curl_easy_perform(http->curl);
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &get->status);
    if (code == CURLE_OK || http->aborted)
        return !http->aborted;
    get->transient = is_transient(code) && get->status;
    return el_fail(err, ELIGO_ERR_NETWORK, "the connection to %s failed: %s", origin,
                   *http->detail ? http->detail : curl_easy_strerror(code));
}

static bool check_status(el_get *get, el_error *err)
{
    get->transient = get->status == 429 || get->status >= 500;
    if (get->status == 401 || get->status == 403)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "the hub refused access (HTTP %ld); check the name, and for a private or "
                       "gated model set HF_TOKEN to a token that may read it",
                       get->status);
    if (get->status == 404)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "the hub has no such repository, revision or file (HTTP 404)");
    return is_success(get->status) ||
           el_fail(err, ELIGO_ERR_NETWORK, "the hub answered HTTP %ld; try again later",
                   get->status);
}

bool el_http_get(el_http *http, el_get *get, el_error *err)
{
    el_buffer url = {0};
    const char *location = get->url;
    http->get = get;
    http->err = err;
    http->aborted = get->transient = false;
    get->status = 0;
    bool ok = true;
    for (int hops = 0; ok && location; hops++) {
        el_buffer_cut(&url, 0);
        el_put(&url, location);
        ok = el_buffer_ok(&url, err) &&
             (hops <= MAX_REDIRECTS || el_fail(err, ELIGO_ERR_NETWORK, "too many redirects")) &&
             get_once(http, url.data, err);
        location = NULL;
        curl_easy_getinfo(http->curl, CURLINFO_REDIRECT_URL, &location);
    }
    el_buffer_free(&url);
    return ok && check_status(get, err);
}

bool el_http_back_off(const el_get *get, int *failures)
{
    if (!get->transient)
        return false;
    *failures += 1;
    if (*failures == MAX_FAILURES)
        return false;
    el_sleep(0.05 * (1 << 2 * *failures));
    return true;
}
