#include "kit/hub/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/system.h"
#include "kit/common/transfer.h"

enum { MAX_REDIRECTS = 10, CONNECT_SECONDS = 20, STALL_SECONDS = 120 };
/* Retries take about half a minute. The hub counts requests in windows of 300 s. */
enum { MAX_FAILURES = 7, LONGEST_BACK_OFF = 8, MAX_RATE_LIMIT_SECONDS = 620 };

struct el_http {
    const eligo_hub *hub;
    CURL *curl;
    struct curl_slist *authorization;
    char detail[CURL_ERROR_SIZE];
    bool reached; /* the hub has answered, so a failure to connect is not for want of a network */
    bool token_refused;
    double rate_limit_seconds; /* waited so far */

    /* During a request */
    el_get *get;
    el_error *err;
    bool sent_token;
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
           code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM || code == CURLE_COULDNT_CONNECT ||
           code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
           code == CURLE_SSL_CONNECT_ERROR;
}

static bool get_once(el_http *http, const char *url, el_error *err)
{
    el_get *get = http->get;
    char hub_origin[512], origin[512], range[48];
    if (!origin_of(hub_origin, http->hub->endpoint))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "HF_ENDPOINT is not an http or https URL");
    if (!origin_of(origin, url))
        return el_fail(err, ELIGO_ERR_NETWORK, "%s redirected to a URL that is not http or https",
                       hub_origin);
    snprintf(range, sizeof range, "%" PRIu64 "-", get->from);
    if (get->end)
        snprintf(range, sizeof range, "%" PRIu64 "-%" PRIu64, get->from, get->end - 1);
    http->sent_token =
        http->authorization && !http->token_refused && strcmp(origin, hub_origin) == 0;
    curl_easy_setopt(http->curl, CURLOPT_URL, url);
    curl_easy_setopt(http->curl, CURLOPT_RANGE, get->from || get->end ? range : NULL);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->sent_token ? http->authorization : NULL);
    const CURLcode code = curl_easy_perform(http->curl);
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &get->status);
    http->reached |= get->status != 0;
    if (code == CURLE_OK || http->aborted)
        return !http->aborted;
    get->transient = is_transient(code) && http->reached;
    return el_fail(err, ELIGO_ERR_NETWORK, "the connection to %s failed: %s", origin,
                   *http->detail ? http->detail : curl_easy_strerror(code));
}

static const char *reply_header(const el_http *http, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(http->curl, name, 0, CURLH_HEADER, -1, &header) ? "" : header->value;
}

/* RateLimit: "api";r=0;t=55. It is 0 if the hub does not say. */
static double seconds_to_wait(const el_http *http)
{
    curl_off_t retry_after = 0;
    uint64_t seconds;
    for (el_str rest = el_str_of(reply_header(http, "RateLimit")); rest.size;) {
        el_str value = el_str_next(&rest, ';');
        if (el_str_is(el_str_next(&value, '='), "t") &&
            el_parse_unsigned(el_str_next(&value, ','), &seconds))
            return (double)seconds + 1; /* which is rounded down */
    }
    curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &retry_after);
    return (double)retry_after;
}

typedef struct {
    char text[240];
} explanation;

/* The hub's own words, after a colon; or nothing. */
static explanation explanation_of(const el_http *http)
{
    const char *message = reply_header(http, "X-Error-Message");
    explanation e;
    snprintf(e.text, sizeof e.text, "%s%.200s", *message ? ": " : "", message);
    el_utf8_make_printable(e.text);
    return e;
}

static bool check_status(const el_http *http, el_get *get, el_error *err)
{
    const long status = get->status;
    const explanation why = explanation_of(http);
    get->transient = status == 408 || status == 429 || status >= 500;
    get->wait = get->transient ? seconds_to_wait(http) : 0;
    if (status == 401 || status == 403)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "the hub refused access (HTTP %ld%s); check the name, and for a private or "
                       "gated model set HF_TOKEN to a token that may read it",
                       status, why.text);
    if (status == 404)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "the hub has no such repository, revision or file (HTTP 404%s)", why.text);
    if (is_success(status))
        return true;
    if (get->wait > 0)
        return el_fail(err, ELIGO_ERR_NETWORK, "the hub answered HTTP %ld%s; try again in %.0f s",
                       status, why.text, get->wait);
    return el_fail(err, ELIGO_ERR_NETWORK, "the hub answered HTTP %ld%s; try again later", status,
                   why.text);
}

static bool follow_redirects(el_http *http, el_error *err)
{
    el_buffer url = {0};
    const char *location = http->get->url;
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
    return ok;
}

bool el_http_get(el_http *http, el_get *get, el_error *err)
{
    http->get = get;
    http->err = err;
    http->aborted = get->transient = false;
    get->status = 0;
    get->wait = 0;
    bool ok = follow_redirects(http, err);
    /* The hub refuses a bad token even for a public repository, and logins expire. */
    if (ok && get->status == 401 && http->sent_token) {
        el_hub_notice(http->hub,
                      "the hub refused your token (HTTP 401%s), so Eligo tries without it; `hf "
                      "auth login` or HF_TOKEN gives a new one",
                      explanation_of(http).text);
        http->token_refused = true;
        ok = follow_redirects(http, err);
    }
    return ok && check_status(http, get, err);
}

bool el_http_back_off(el_http *http, el_get *get, int *failures, el_error *err)
{
    if (!get->transient || ++*failures == MAX_FAILURES ||
        http->rate_limit_seconds + get->wait > MAX_RATE_LIMIT_SECONDS)
        return false;
    const double seconds = fmax(get->wait, fmin(0.05 * (1 << 2 * *failures), LONGEST_BACK_OFF));
    http->rate_limit_seconds += get->wait;
    if (get->wait > 0)
        el_hub_notice(http->hub, "the hub is busy (HTTP %ld); waiting %.0f s, as it asks",
                      get->status, seconds);
    else if (seconds > 1)
        el_hub_notice(http->hub, "%s; trying again in %.0f s", err->message, seconds);
    for (const double end = el_now() + seconds; el_now() < end; el_sleep(0.05))
        if (get->on_progress && !get->on_progress(get, err))
            return false;
    return true;
}
