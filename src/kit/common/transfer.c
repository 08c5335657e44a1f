#include "kit/common/transfer.h"

#include <string.h>

#include "base/file.h"
#include "base/system.h"

enum { CONNECT_SECONDS = 10, MILLISECONDS_BETWEEN_CHECKS = 10 };

/* A libcurl that is bundled with Eligo knows only its build machine's CA bundle. */
static const char *system_certificates(void)
{
#if defined(EL_BUNDLED)
    static const char bundles[][40] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Red Hat */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem"};                 /* macOS, Fedora */
    for (size_t i = 0; i < EL_COUNT(bundles); i++)
        if (el_path_stat(bundles[i], NULL) == EL_PATH_FILE)
            return bundles[i];
    return bundles[0]; /* so that the error names a file that can be installed */
#else
    return NULL;
#endif
}

void el_trust_named_certificates(CURL *curl)
{
    static const char names[][20] = {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"};
    el_arena arena = {0};
    const char *file = NULL;
    for (size_t i = 0; !file && i < EL_COUNT(names); i++)
        file = el_environment(&arena, names[i]);
    if (!file)
        file = system_certificates();
    if (file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, file);
    el_arena_free(&arena);
}

const char *el_url_part(const char *url, CURLUPart part, el_arena *arena)
{
    CURLU *parsed = curl_url();
    char *text = NULL;
    const el_str scheme = {url, strcspn(url, ":")};
    const bool ok = (el_str_is_nocase(scheme, "http") || el_str_is_nocase(scheme, "https")) &&
                    parsed && !curl_url_set(parsed, CURLUPART_URL, url, 0) &&
                    !curl_url_get(parsed, part, &text, 0);
    const char *copy = ok ? el_arena_copy(arena, el_str_of(text)) : NULL;
    curl_free(text);
    curl_url_cleanup(parsed);
    return copy;
}

bool el_key_from(const char **key, const char *variable, el_arena *arena, el_error *err)
{
    const char *given = el_environment(arena, variable);
    const el_str text = el_str_trim(el_str_of(given ? given : ""));
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return el_fail(err, ELIGO_ERR_ARGUMENT, "%s holds a character that no key can have",
                           variable);
    *key = text.size ? el_arena_copy(arena, text) : NULL;
    return *key || !text.size || el_fail_memory(err);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the type */
static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    el_transfer *t = context;
    el_put_str(&t->body, (el_str){data, size * count});
    return t->body.failed ? 0 : size * count;
}

bool el_transfer_header(el_transfer *t, const char *name, const char *prefix, const char *value)
{
    el_buffer line = {0};
    el_putf(&line, "%s: %s%s", name, prefix, value);
    struct curl_slist *appended = line.failed ? NULL : curl_slist_append(t->headers, line.data);
    el_buffer_free(&line);
    if (appended)
        t->headers = appended;
    return appended;
}

static bool open_handles(el_transfer *t)
{
    if (!t->multi)
        t->multi = curl_multi_init();
    t->curl = t->multi ? curl_easy_init() : NULL;
    if (!t->curl)
        return false;
    curl_easy_setopt(t->curl, CURLOPT_USERAGENT, "eligo/" ELIGO_VERSION);
    curl_easy_setopt(t->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(t->curl, CURLOPT_ERRORBUFFER, t->detail);
    curl_easy_setopt(t->curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(t->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(t->curl, CURLOPT_WRITEDATA, t);
    el_trust_named_certificates(t->curl);
    return true;
}

/* Loopback URLs bypass any proxy, which could not reach them. */
static bool is_loopback(const char *url)
{
    el_arena arena = {0};
    const char *host = el_url_part(url, CURLUPART_HOST, &arena);
    const bool loopback = host && (!strcmp(host, "localhost") || !strcmp(host, "127.0.0.1") ||
                                   !strcmp(host, "[::1]"));
    el_arena_free(&arena);
    return loopback;
}

bool el_transfer_begin(el_transfer *t, const char *url, el_str body, el_error *err)
{
    t->status = 0;
    t->ended = t->broken = false;
    *t->detail = 0;
    el_buffer_free(&t->body);
    if ((!t->curl && !open_handles(t)) ||
        !el_transfer_header(t, "Content-Type", "", "application/json") ||
        !el_transfer_header(t, "Expect", "", ""))
        return el_fail_memory(err);
    curl_easy_setopt(t->curl, CURLOPT_PROXY, is_loopback(url) ? "" : NULL);
    curl_easy_setopt(t->curl, CURLOPT_HTTPHEADER, t->headers);
    curl_easy_setopt(t->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(t->curl, CURLOPT_POSTFIELDS, body.data);
    return (!curl_easy_setopt(t->curl, CURLOPT_URL, url) &&
            !curl_multi_add_handle(t->multi, t->curl)) ||
           el_fail_memory(err);
}

bool el_transfer_wait(el_transfer *t, el_stop stop, el_error *err)
{
    const size_t before = t->body.size;
    while (!t->ended) {
        int running, left;
        if (el_stopped(stop))
            return el_fail_stopped(err);
        if (curl_multi_perform(t->multi, &running) || t->body.failed)
            return el_fail_memory(err);
        curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &t->status);
        if (t->body.size > before) /* if it has failed too, the next call says so */
            return true;
        const CURLMsg *message = curl_multi_info_read(t->multi, &left);
        const CURLcode code = message ? message->data.result : CURLE_OK;
        t->ended = message;
        t->broken = code == CURLE_PARTIAL_FILE || code == CURLE_RECV_ERROR ||
                    code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING || code == CURLE_HTTP2 ||
                    code == CURLE_HTTP2_STREAM;
        if (t->ended)
            return !code || el_fail(err, ELIGO_ERR_NETWORK, "the connection failed: %s",
                                    *t->detail ? t->detail : curl_easy_strerror(code));
        curl_multi_poll(t->multi, NULL, 0, MILLISECONDS_BETWEEN_CHECKS, NULL);
    }
    return true;
}

const char *el_transfer_reply_header(const el_transfer *t, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(t->curl, name, 0, CURLH_HEADER, -1, &header) ? NULL : header->value;
}

void el_transfer_finish(el_transfer *t)
{
    if (t->curl)
        curl_multi_remove_handle(t->multi, t->curl);
    curl_slist_free_all(t->headers);
    t->headers = NULL;
    el_buffer_free(&t->body);
}

void el_transfer_close(el_transfer *t)
{
    el_transfer_finish(t);
    curl_easy_cleanup(t->curl);
    if (t->multi)
        curl_multi_cleanup(t->multi);
    *t = (el_transfer){0};
}
