/* A System One server as a decider. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/system.h"
#include "base/thread.h"
#include "kit/common/errors.h"
#include "kit/common/transfer.h"
#include "kit/decider/decider.h"

enum {
    DEFAULT_CONCURRENCY = 4,
    DEFAULT_SECONDS = 600,
    MAX_TRIES = 5,
    MAX_RETRY_DELAY = 120,
    MAX_REPLY_BYTES = 64 << 20
};

typedef struct {
    el_remote_settings settings;
    const char *endpoint, *key;

    el_slots slots;
    el_lock lock;
    el_transfer *transfers; /* one for each slot */
    bool *busy;
} remote;

/* The state of one request in flight. */
typedef struct {
    const remote *server;
    const eligo_request *request;
    double deadline; /* of the current attempt, or of the wait before the next */
    el_transfer *transfer;
    el_arena arena;
    const el_json *reply;
    el_error err;
} call;

static bool should_stop(void *context)
{
    const call *c = context;
    return eligo_request_status(c->request) != ELIGO_OK || el_now() > c->deadline;
}

/* ---- One attempt ---- */

/* Finds the error message in a reply. Each kind of server puts it somewhere else. */
static el_str message_of(const el_json *reply)
{
    const el_json *error = el_json_get(reply, "error"), *detail = el_json_get(reply, "detail");
    const el_json *candidates[] = {el_json_get(error, "message"),
                                   error,
                                   detail,
                                   el_json_get(detail, "message"),
                                   el_json_get(el_json_at(detail, 0), "msg"),
                                   el_json_get(reply, "message")};
    for (size_t i = 0; i < EL_COUNT(candidates); i++)
        if (el_json_str(candidates[i]).size)
            return el_json_str(candidates[i]);
    return el_str_of("it gave no reason");
}

static eligo_status status_for(long http_status)
{
    if (http_status == 413)
        return ELIGO_ERR_TOO_LONG;
    if (http_status == 400 || http_status == 422 || http_status == 501)
        return ELIGO_ERR_REQUEST;
    if (http_status == 500)
        return ELIGO_ERR_INTERNAL;
    return ELIGO_ERR_NETWORK;
}

static bool refuse(call *c, long status)
{
    const remote *r = c->server;
    if (status == 401 || status == 403) /* the server's message might echo the API key */
        return el_fail(&c->err, ELIGO_ERR_NETWORK, "it refused access (HTTP %ld); set %s to %s key",
                       status, r->settings.key_variable, r->key ? "a valid" : "its");
    return el_fail(&c->err, status_for(status), "HTTP %ld: %.400s%s", status,
                   message_of(c->reply).data,
                   status == 404 ? "; check the URL, and name the model after it as #MODEL" : "");
}

static bool try_once(call *c, el_str body)
{
    el_transfer *t = c->transfer;
    c->deadline = el_now() + c->server->settings.seconds;
    c->reply = NULL;
    bool ok =
        (!c->server->key || el_transfer_header(t, "Authorization", "Bearer ", c->server->key) ||
         el_fail_memory(&c->err)) &&
        el_transfer_begin(t, c->server->endpoint, body, &c->err);
    while (ok && !t->ended)
        ok = el_transfer_wait(t, (el_stop){should_stop, c}, &c->err) &&
             (t->body.size <= MAX_REPLY_BYTES ||
              el_fail(&c->err, ELIGO_ERR_FORMAT, "its reply is over 64 MiB"));
    if (!ok)
        return false;
    if (!el_json_check_values(el_buffer_str(&t->body), &c->err))
        return el_fail(&c->err, ELIGO_ERR_FORMAT, "its reply has more than %d values",
                       EL_JSON_MAX_VALUES);
    if (!el_json_parse(&c->reply, &c->arena, el_buffer_str(&t->body), ELIGO_ERR_FORMAT, &c->err))
        c->reply = NULL;
    if (t->status != 200)
        return refuse(c, t->status);
    return c->reply || el_fail_in(&c->err, "its reply is not JSON");
}

/* The seconds to wait before a retry: what the server's Retry-After asks for, or else exponential
 * backoff. Negative if there should be no retry. */
static double retry_delay(const el_transfer *t, int tries)
{
    const long status = t->status;
    const char *milliseconds = el_transfer_reply_header(t, "retry-after-ms");
    curl_off_t retry_after = 0;
    uint64_t number;
    const bool retryable_status = status == 408 || status == 429 || status == 502 ||
                                  status == 503 || status == 504 || status == 529;
    if (tries == MAX_TRIES || !(t->broken || (t->ended && retryable_status)))
        return -1;
    if (milliseconds && el_parse_unsigned(el_str_of(milliseconds), &number))
        return (double)number / 1000;
    curl_easy_getinfo(t->curl, CURLINFO_RETRY_AFTER, &retry_after);
    return retry_after > 0 ? (double)retry_after : 0.125 * (1 << tries);
}

static bool send_with_retries(call *c, el_str body)
{
    for (int tries = 1;; tries++) {
        const bool ok = try_once(c, body);
        const double delay = ok || !c->transfer->curl ? -1 : retry_delay(c->transfer, tries);
        el_transfer_finish(c->transfer);
        if (delay < 0)
            return ok;
        if (delay > MAX_RETRY_DELAY)
            return el_fail_in(&c->err, "it asks to wait for %u seconds",
                              (unsigned)fmin(delay, 1e9));
        c->deadline = el_now() + delay;
        while (!should_stop(c))
            el_sleep(0.01);
    }
}

/* ---- One request ---- */

static bool send_when_free(remote *r, call *c, el_str body)
{
    size_t slot = 0;
    if (!el_slots_enter(&r->slots, (el_stop){should_stop, c}, &c->err))
        return false;
    el_lock_take(&r->lock);
    while (r->busy[slot])
        slot++;
    assert(slot < r->settings.concurrency); /* holding a slot guarantees a free transfer */
    r->busy[slot] = true;
    el_lock_drop(&r->lock);
    c->transfer = &r->transfers[slot];
    const bool ok = send_with_retries(c, body);
    el_lock_take(&r->lock);
    r->busy[slot] = false;
    el_lock_drop(&r->lock);
    el_slots_leave(&r->slots);
    return ok;
}

static bool put_body(el_buffer *body, call *c)
{
    eligo_error *error = NULL;
    char *json;
    if (!el_check(eligo_request_json(c->request, &json, &error), &error, &c->err))
        return false;
    el_put(body, "{");
    el_put_member_text(body, "model", c->server->settings.model);
    el_put(body, ",");
    el_put(body, json + 1);
    eligo_string_free(json);
    return el_buffer_ok(body, &c->err);
}

static void explain_stop(call *c)
{
    const eligo_status status = eligo_request_status(c->request);
    if (status == ELIGO_OK)
        el_error_set(&c->err, ELIGO_ERR_DEADLINE, "it did not answer within %u ms",
                     (unsigned)(1000 * c->server->settings.seconds));
    else if (status == ELIGO_ERR_DEADLINE)
        el_error_set(&c->err, status, "it did not answer before the deadline");
}

static eligo_result *answer(const void *context, eligo_request *request)
{
    const el_node *node = context;
    remote *r = node->impl;
    call c = {.server = r, .request = request, .deadline = HUGE_VAL};
    el_result_builder builder = {0};
    el_buffer body = {0};
    const double start = el_now();
    if (el_result_builder_begin(&builder, request)) {
        bool ok = put_body(&body, &c) && send_when_free(r, &c, el_buffer_str(&body));
        const el_json *wrapped = el_json_get(c.reply, "result"),
                      *reply = wrapped ? wrapped : c.reply;
        uint64_t tokens;
        ok = ok && el_read_answers(builder.probabilities, builder.questions, reply, &c.err);
        el_json_unsigned(el_json_get(el_json_get(reply, "usage"), "input_tokens"), &tokens);
        builder.measures[ELIGO_INPUT_TOKENS] = (double)el_min(tokens, UINT32_MAX);
        builder.measures[ELIGO_FORWARD_SECONDS] = el_now() - start;
        if (!ok) {
            if (c.err.status == ELIGO_ERR_CANCELLED)
                explain_stop(&c);
            el_error_prefix(&c.err, "%s", r->settings.url);
            el_result_builder_fail(&builder, &c.err);
        }
    }
    el_buffer_free(&body);
    el_arena_free(&c.arena);
    return el_result_builder_end(&builder, node, request);
}

/* ---- The node ---- */

static void run(el_node *node, eligo_request *const *requests, size_t count, eligo_result **results)
{
    const remote *r = node->impl;
    el_run_on_threads(answer, node, r->settings.concurrency, requests, count, results);
}

static bool describe(el_node *node, eligo_decider *d, el_error *err)
{
    const remote *r = node->impl;
    const uint64_t address = el_hash(el_hash(EL_HASH_START, r->endpoint, strlen(r->endpoint) + 1),
                                     r->settings.model, strlen(r->settings.model));
    node->description =
        (el_description){.kind = EL_REMOTE,
                         .name = node->name,
                         .fingerprint = el_arena_format(&d->config.arena, "%016" PRIx64, address),
                         .sees_images = true,
                         .sees_video = true,
                         .joint = r->settings.joint,
                         .remote = true,
                         .url = r->settings.url,
                         .model = r->settings.model,
                         .concurrency = r->settings.concurrency};
    return node->description.fingerprint || el_fail_memory(err);
}

static bool load(el_node *node, eligo_decider *d, el_error *err)
{
    remote *r = node->impl;
    if (!el_key_from(&r->key, r->settings.key_variable, &d->config.arena, err))
        return false;
    r->transfers = el_config_file_new(&d->config, r->settings.concurrency, sizeof *r->transfers);
    r->busy = r->transfers
                  ? el_config_file_new(&d->config, r->settings.concurrency, sizeof *r->busy)
                  : NULL;
    if (r->busy) {
        el_slots_init(&r->slots, r->settings.concurrency);
        el_lock_init(&r->lock);
    }
    return r->busy;
}

static void close_remote(el_node *node)
{
    remote *r = node->impl;
    if (!r->busy)
        return;
    for (size_t i = 0; i < r->settings.concurrency; i++)
        el_transfer_close(&r->transfers[i]);
    el_slots_destroy(&r->slots);
    el_lock_destroy(&r->lock);
}

bool el_is_url(const char *name)
{
    return el_str_contains(el_str_of(name), "://");
}

/* A URL that ends in a route is taken as it is. Any other is the server's base. */
static const char *route_after(el_str url)
{
    if (el_str_ends(url, "/systemone") || el_str_ends(url, "/decisions") ||
        el_str_contains(url, "/ai/run/"))
        return "";
    return el_str_ends(url, "/v1") ? "/systemone" : "/v1/systemone";
}

static bool resolve_settings(remote *r, const eligo_options *options, el_arena *arena,
                             el_error *err)
{
    el_remote_settings *s = &r->settings;
    const char *host = el_url_part(s->url, CURLUPART_HOST, arena),
               *concurrency = eligo_options_get(options, "concurrency");
    el_str base = {s->url, strcspn(s->url, "#")};
    uint64_t default_concurrency = DEFAULT_CONCURRENCY;
    if (!host)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "a server's URL must be like http://HOST:PORT or https://HOST");
    if (el_url_part(s->url, CURLUPART_USER, arena) || memchr(base.data, '?', base.size))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "a server's URL is shown and saved, so it can hold no password or query; "
                       "put a key in ELIGO_REMOTE_KEY");
    if (!s->model)
        s->model =
            s->url[base.size] && s->url[base.size + 1] ? s->url + base.size + 1 : "jev-latest";
    if (!s->key_variable)
        s->key_variable =
            !strcmp(host, "api.typesafe.ai") && !el_environment(arena, "ELIGO_REMOTE_KEY")
                ? "TYPESAFE_API_KEY"
                : "ELIGO_REMOTE_KEY";
    if (concurrency)
        el_parse_unsigned(el_str_of(concurrency), &default_concurrency);
    if (!s->concurrency)
        s->concurrency = default_concurrency;
    if (s->seconds <= 0)
        s->seconds = DEFAULT_SECONDS;
    while (el_str_ends(base, "/"))
        base.size--;
    s->url = el_arena_copy(arena, base);
    r->endpoint = el_arena_format(arena, "%.*s%s", (int)base.size, base.data, route_after(base));
    return (s->url && r->endpoint) || el_fail_memory(err);
}

el_node *el_remote_node(eligo_decider *d, const char *name, el_remote_settings settings)
{
    static const el_node_kind kind = {
        .is = EL_REMOTE, .describe = describe, .load = load, .run = run, .close = close_remote};
    el_node *node = el_new_node(d, &kind, name ? name : settings.url, sizeof(remote), 0);
    if (!node)
        return NULL;
    ((remote *)node->impl)->settings = settings;
    return resolve_settings(node->impl, d->options, &d->config.arena, d->config.err) ? node : NULL;
}
