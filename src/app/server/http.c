#include "app/server/http.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <stdio.h>

#include "app/server/decide.h"
#include "base/number.h"
#include "base/system.h"

/* A refused body is drained up to this size. Otherwise its client might see a connection reset
 * instead of the error. */
enum { MAX_DRAINED = 4 * SV_MAX_BODY };
enum { RELAY_BYTES = 16384 };

static const char *header(struct MHD_Connection *http, const char *name)
{
    return MHD_lookup_connection_value(http, MHD_HEADER_KIND, name);
}

/* A client's X-Request-Id is kept, so that its records can be joined with our log. Otherwise an id
 * is generated. */
static void assign_request_id(sv_exchange *x, const char *given)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._:-";
    const uint64_t number = x->server->id_count++;
    el_digest digest = {0};
    if (given && *given && *given != '-' && strlen(given) < sizeof x->id &&
        !given[strspn(given, plain)]) {
        memcpy(x->id, given, strlen(given));
        return;
    }
    el_digest_of(&digest, (el_str){(const char *)x->server->id_seed, sizeof x->server->id_seed},
                 (el_str){(const char *)&number, sizeof number}, &x->error);
    memcpy(x->id, "req_", sizeof "req_");
    el_digest_hex(x->id + strlen(x->id), &digest, 12);
}

/* ---- Once the headers have arrived ---- */

/* Without an API key, only the checks of Host and Origin keep a web page from using the server. */
static bool check_caller(sv_exchange *x, const sv_listener *listener, struct MHD_Connection *http)
{
    const sv_access *access = &x->server->access;
    const char *origin = header(http, "Origin"), *host = header(http, "Host");
    if (access->key_count)
        return true;
    if (listener->socket.loopback && !sv_host_is_allowed(access, host))
        return sv_fail(x, SV_FORBIDDEN,
                       "the Host \"%.100s\" is not this machine; behind a proxy, start the server "
                       "with --allowed-hosts or with a key",
                       host);
    return sv_is_same_origin(access, origin, host) || sv_origin_is_granted(access, origin) ||
           sv_fail(x, SV_FORBIDDEN,
                   "a page from %.100s may not call this server; --cors-origins grants that",
                   origin);
}

static bool check_route(sv_exchange *x, struct MHD_Connection *http)
{
    const sv_route *route = x->route;
    if (!(route && route->is_public) &&
        !sv_has_key(&x->server->access, header(http, "Authorization"), header(http, "X-Api-Key")))
        return sv_fail(x, SV_NO_KEY, "Invalid API Key: send one as \"Authorization: Bearer KEY\"");
    if (!route && x->server->site != &sv_decision_site)
        return sv_fail(x, SV_NO_ROUTE, "there is no route %.100s", x->path);
    if (!route)
        return sv_fail(x, SV_NO_ROUTE, "there is no route %.100s; decisions are at %s/v1/systemone",
                       x->path, x->server->settings.prefix);
    if (!(x->match.allowed & x->method))
        return sv_fail(
            x, SV_WRONG_METHOD, "%s takes a %s", x->match.label,
            sv_list_methods(x->match.allowed & ~(unsigned)(SV_HEAD | SV_OPTIONS), " or ").text);
    if (!route->is_public && !sv_check_ready(x))
        return false;
    return !route->has_body ||
           sv_admit(x, header(http, "Content-Length"), header(http, "Content-Encoding"));
}

static sv_dialect dialect_of(const char *user_agent)
{
    const el_str agent = el_str_of(user_agent ? user_agent : "");
    if (el_str_starts(agent, "ollama"))
        return SV_OLLAMA;
    return el_str_contains(agent, "OpenAI") ? SV_OPENAI : SV_COMMON;
}

static sv_exchange *begin(const sv_listener *listener, struct MHD_Connection *http, const char *url,
                          const char *method)
{
    sv_connection *connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    sv_exchange *x = connection ? el_new(1, sizeof *x) : NULL;
    if (!x)
        return NULL;
    *x = (sv_exchange){.server = listener->server,
                       .connection = connection,
                       .method = sv_method_named(method),
                       .path = url,
                       .start = el_now(),
                       .status = 200,
                       .content_type = "application/json"};
    x->server->open_exchanges++;
    x->model = MHD_lookup_connection_value(http, MHD_GET_ARGUMENT_KIND, "model");
    x->dialect = dialect_of(header(http, "User-Agent"));
    sv_await_client(connection, 0);
    assign_request_id(x, header(http, "X-Request-Id"));
    x->debug = header(http, "x-vsr-debug") &&
               el_str_is_nocase(el_str_of(header(http, "x-vsr-debug")), "true");
    if (sv_find_route(x) && check_caller(x, listener, http) && x->method != SV_OPTIONS)
        check_route(x, http);
    if (x->cause)
        sv_leave_queue(x);
    return x;
}

/* ---- The reply ---- */

static void add(struct MHD_Response *response, const char *name, const char *value)
{
    if (value && *value)
        MHD_add_response_header(response, name, value);
}

static void add_cors(struct MHD_Response *response, const sv_exchange *x,
                     struct MHD_Connection *http)
{
    add(response, "Vary", *x->server->access.origins ? "Origin" : NULL);
    if (!sv_origin_is_granted(&x->server->access, header(http, "Origin")))
        return;
    add(response, "Access-Control-Allow-Origin", header(http, "Origin"));
    add(response, "Access-Control-Expose-Headers",
        "x-request-id, x-typesafe-request-id, server-timing, retry-after, x-eligo-stage, "
        "x-eligo-fallback, x-eligo-action, x-eligo-queue, x-eligo-notice, x-vsr-selected-model, "
        "x-vsr-selected-decision");
    if (x->status != 204)
        return;
    add(response, "Access-Control-Allow-Methods", sv_list_methods(sv_all_methods(), ", ").text);
    add(response, "Access-Control-Allow-Headers", header(http, "Access-Control-Request-Headers"));
    add(response, "Access-Control-Max-Age", "600");
}

static void add_headers(struct MHD_Response *response, const sv_exchange *x)
{
    add(response, "Content-Type", x->status == 204 ? NULL : x->content_type);
    add(response, "X-Content-Type-Options", "nosniff");
    add(response, "x-request-id", x->id);
    add(response, "x-typesafe-request-id", x->id);
    add(response, "cf-ai-req-id", x->dialect == SV_CLOUDFLARE ? x->id : NULL);
    add(response, "Server-Timing", x->timing.data);
    for (const char *name = x->headers.data;
         !x->headers.failed && name && name < x->headers.data + x->headers.size;) {
        const char *value = name + strlen(name) + 1;
        add(response, name, value);
        name = value + strlen(value) + 1;
    }
    if (!x->relay && (x->status == 429 || x->status == 503))
        add(response, "Retry-After", x->status == 429 ? "1" : "5");
    add(response, "WWW-Authenticate", x->status == 401 ? "Bearer" : NULL);
    if (x->route && (x->status == 405 || x->status == 204))
        add(response, "Allow", sv_list_methods(x->match.allowed, ", ").text);
    if (el_str_starts(el_str_of(x->content_type), "text/html"))
        add(response, "Content-Security-Policy",
            "default-src 'self'; img-src 'self' blob: data:; media-src blob:; base-uri 'none'; "
            "form-action 'none'; frame-ancestors 'none'");
    if (x->server->phase == SV_STOPPING)
        add(response, "Connection", "close");
}

static ssize_t on_relay(void *x, uint64_t position, char *out, size_t size)
{
    const ssize_t got = sv_relay_read(x, out, size);
    (void)position;
    if (got < 0)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    return got ? got : MHD_CONTENT_READER_END_OF_STREAM;
}

static ssize_t on_file(void *context, uint64_t position, char *out, size_t size)
{
    sv_exchange *x = context;
    size = (size_t)el_min(size, x->file->size - position);
    sv_credit_client(x->connection, size);
    return el_file_read(x->file, out, position, size, &x->error)
               ? (ssize_t)size
               : MHD_CONTENT_READER_END_WITH_ERROR;
}

/* The exchange lives until the reply has been sent. */
static struct MHD_Response *response_for(sv_exchange *x)
{
    if (x->relay)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, RELAY_BYTES, on_relay, x, NULL);
    if (x->file && !x->cause)
        return MHD_create_response_from_callback(x->file->size, RELAY_BYTES, on_file, x, NULL);
    return MHD_create_response_from_buffer(x->reply.size, x->reply.data, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result reply(sv_exchange *x, struct MHD_Connection *http)
{
    if (!x->cause && !el_buffer_ok(&x->reply, &x->error))
        sv_fail_with_error(x);
    if (x->cause) {
        sv_relay_end(x);
        sv_put_fault(x);
    }
    if (x->route && x->route->is_decision && x->status == 200 && !x->relay)
        sv_count_seconds(&x->server->metrics, SV_WHOLE, el_now() - x->start);
    sv_count_reply(&x->server->metrics, x->route ? x->match.label : "other", x->status);
    sv_leave_queue(x);
    sv_await_client(x->connection, x->reply.size);

    struct MHD_Response *response = response_for(x);
    if (!response)
        return MHD_NO;
    add_headers(response, x);
    add_cors(response, x, http);
    const enum MHD_Result result = MHD_queue_response(http, x->status, response);
    MHD_destroy_response(response);
    return result;
}

static void handle(sv_exchange *x, struct MHD_Connection *http)
{
    if (x->method == SV_OPTIONS) {
        x->status = 204;
        return;
    }
    sv_serve_client(x->connection, NULL, 0);
    if (!x->route->has_body || sv_parse_body(x, header(http, "Content-Type")))
        x->route->handle(x);
}

/* Whether the client is already sending a refused body, and it is small enough to drain. */
static bool can_drain_body(struct MHD_Connection *http)
{
    const char *length = header(http, "Content-Length");
    uint64_t size = 0;
    return !header(http, "Expect") &&
           (!length || (el_parse_unsigned(el_str_of(length), &size) && size <= MAX_DRAINED));
}

/* ---- libmicrohttpd's callbacks ---- */

/* Called once for the headers, once for each piece of the body, and a last time with no data. */
static enum MHD_Result on_request(void *listener, struct MHD_Connection *http, const char *url,
                                  const char *method, const char *version, const char *piece,
                                  size_t *size, void **state)
{
    sv_exchange *x = *state;
    (void)version;
    if (!x) {
        *state = x = begin(listener, http, url, method);
        if (!x)
            return MHD_NO;
        return x->cause && !can_drain_body(http) ? reply(x, http) : MHD_YES;
    }
    if (*size) {
        if (x->admitted && !sv_append_body(x, (el_str){piece, *size}))
            sv_leave_queue(x);
        sv_credit_client(x->connection, *size);
        x->received += *size;
        *size = 0;
        return x->received <= MAX_DRAINED ? MHD_YES : MHD_NO;
    }
    if (!x->cause)
        handle(x, http);
    if (x->cause && x->route && x->route->is_decision && !x->logged && x->cause != SV_NO_KEY &&
        x->cause != SV_FORBIDDEN)
        sv_log_refusal(x);
    return reply(x, http);
}

static void on_request_end(void *unused, struct MHD_Connection *http, void **state,
                           enum MHD_RequestTerminationCode why)
{
    sv_exchange *x = *state;
    (void)unused, (void)http, (void)why;
    if (!x)
        return;
    sv_server *server = x->server;
    sv_leave_queue(x);
    sv_await_client(x->connection, 0);
    el_buffer_free(&x->reply);
    el_file_close(x->file);
    el_buffer_free(&x->timing);
    el_buffer_free(&x->headers);
    sv_relay_end(x);
    el_arena_free(&x->arena);
    free(x);
    *state = NULL;
    server->open_exchanges--;
}

static void on_connection(void *server, struct MHD_Connection *http, void **state,
                          enum MHD_ConnectionNotificationCode what)
{
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        sv_connection_remove(*state);
        return;
    }
    const int descriptor =
        (int)MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *state = sv_connection_add(&((sv_server *)server)->connections, descriptor);
    if (!*state)
        el_hang_up(descriptor);
}

bool sv_http_start(sv_listener *listener, size_t max_connections, el_error *err)
{
    const sv_settings *settings = &listener->server->settings;
    const bool tls = settings->key_pem;
    struct MHD_OptionItem secure[] = {
        {tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (void *)settings->key_pem},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->certificate_pem},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END}};
    if (tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "this system's libmicrohttpd has no TLS");
    listener->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC |
            (tls ? MHD_USE_TLS : 0u),
        0, NULL, NULL, on_request, listener, MHD_OPTION_LISTEN_SOCKET,
        (MHD_socket)listener->socket.descriptor, MHD_OPTION_THREAD_STACK_SIZE,
        (size_t)EL_STACK_SIZE, MHD_OPTION_CONNECTION_LIMIT, (unsigned)max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)64 << 10, MHD_OPTION_NOTIFY_COMPLETED,
        on_request_end, NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, listener->server,
        MHD_OPTION_ARRAY, secure, MHD_OPTION_END);
    if (!listener->daemon && tls)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "TLS cannot start: --ssl-cert-file and --ssl-key-file must be a certificate "
                       "and its own key, in PEM and without a password");
    return listener->daemon ||
           el_fail(err, ELIGO_ERR_IO, "the HTTP server cannot start on %s", listener->socket.name);
}

void sv_http_quiesce(sv_listener *listener)
{
    if (!listener->daemon)
        return;
    MHD_quiesce_daemon(listener->daemon); /* the socket is ours again */
    el_hang_up(listener->socket.descriptor);
}

void sv_http_stop(sv_listener *listener)
{
    if (listener->daemon)
        MHD_stop_daemon(listener->daemon);
    el_stop_listening(&listener->socket);
}
