#include "app/server/relay.h"

#include <assert.h>
#include <stdio.h>

#include "app/router/chat.h"
#include "app/server/exchange.h"
#include "app/terminal/output.h"
#include "base/system.h"
#include "kit/common/transfer.h"

enum { MAX_IDLE = 64 };

struct sv_relay {
    sv_relay *next;
    el_transfer transfer;
    el_buffer request;
    size_t relayed; /* bytes of transfer.body that the client has been given */
    const rt_backend *backend;
    const sv_connection *client;
    double deadline;
};

void sv_relays_init(sv_relays *relays)
{
    *relays = (sv_relays){0};
    el_lock_init(&relays->lock);
}

void sv_relays_destroy(sv_relays *relays)
{
    while (relays->idle) {
        sv_relay *r = relays->idle;
        relays->idle = r->next;
        el_transfer_close(&r->transfer);
        free(r);
    }
    el_lock_destroy(&relays->lock);
}

static sv_relay *take_relay(sv_relays *relays)
{
    el_lock_take(&relays->lock);
    sv_relay *r = relays->idle;
    if (r) {
        relays->idle = r->next;
        relays->count--;
    }
    el_lock_drop(&relays->lock);
    return r ? r : el_new(1, sizeof *r);
}

void sv_relay_end(sv_exchange *x)
{
    sv_relays *relays = &x->server->relays;
    sv_relay *r = x->relay;
    if (!r)
        return;
    x->relay = NULL;
    el_transfer_finish(&r->transfer);
    el_buffer_free(&r->request);
    el_lock_take(&relays->lock);
    const bool kept = relays->count < MAX_IDLE;
    if (kept) {
        r->next = relays->idle;
        relays->idle = r;
        relays->count++;
    }
    el_lock_drop(&relays->lock);
    if (!kept) {
        el_transfer_close(&r->transfer);
        free(r);
    }
}

static bool should_stop(void *context)
{
    const sv_relay *r = context;
    return r->client->client_left || el_now() > r->deadline;
}

static bool wait_for_more(sv_relay *r, el_error *err)
{
    r->deadline = el_now() + r->backend->timeout;
    if (el_transfer_wait(&r->transfer, (el_stop){should_stop, r}, err))
        return true;
    if (err->status == ELIGO_ERR_CANCELLED && !r->client->client_left)
        el_error_set(err, ELIGO_ERR_DEADLINE, "it sent nothing for %g s", r->backend->timeout);
    return false;
}

/* Succeeds if the endpoint's reply should go to the client. That includes a refusal of the chat
 * itself and, from the last endpoint only, a failure that another might not have had. It never
 * includes an error about the API key, which is ours and not the client's. */
static bool try_endpoint(sv_exchange *x, const rt_endpoint *e, bool last, el_error *err)
{
    el_transfer *t = &x->relay->transfer;
    el_transfer_finish(t);
    if (!el_transfer_header(t, "X-Request-Id", "", x->id) ||
        (e->key && !el_transfer_header(t, "Authorization", "Bearer ", e->key)))
        return el_fail_memory(err);
    if (!el_transfer_begin(t, e->url, el_buffer_str(&x->relay->request), err) ||
        !wait_for_more(x->relay, err))
        return false;
    const long s = t->status;
    const bool never_relayed = s == 401 || s == 403 || s / 100 == 3 || s < 200 || s > 599,
               retryable = s >= 500 || s == 404 || s == 408 || s == 429;
    return !(never_relayed || (retryable && !last) || (s < 300 && !t->body.size)) ||
           el_fail(err, ELIGO_ERR_NETWORK, "it answered HTTP %ld%s", s,
                   s < 300 ? " with nothing" : "");
}

static void count_failure(sv_exchange *x, const el_error *err)
{
    cli_say("request %s: the back end %s failed: %s", x->id, x->relay->backend->name, err->message);
    sv_count_labelled(&x->server->metrics, SV_BACKEND_FAILURES, x->relay->backend->name, NULL);
}

static bool accept_reply(sv_exchange *x, size_t attempts, const char *route)
{
    static const char *const passed[] = {"Retry-After", "Cache-Control", "Content-Encoding"};
    sv_relay *r = x->relay;
    const char *type = el_transfer_reply_header(&r->transfer, "Content-Type");
    char number[24];
    r->relayed = 0;
    x->status = (unsigned)r->transfer.status;
    x->content_type = type ? el_arena_copy(&x->arena, el_str_of(type)) : x->content_type;
    for (size_t i = 0; i < EL_COUNT(passed); i++)
        sv_pass_header(x, passed[i], el_transfer_reply_header(&r->transfer, passed[i]));
    snprintf(number, sizeof number, "%zu", attempts);
    sv_pass_header(x, "x-vsr-fallback-attempts", attempts > 1 ? number : NULL);
    sv_pass_header(x, "x-vsr-response-path", "upstream");
    sv_add_header(x, "x-vsr-selected-model", el_str_of(r->backend->name));
    sv_count_labelled(&x->server->metrics, SV_CHATS, route, r->backend->name);
    return x->content_type || sv_fail_memory(x);
}

bool sv_relay_begin(sv_exchange *x, const rt_backend *const *backends, size_t count,
                    const char *route)
{
    assert(count > 0 && !x->relay);
    sv_relay *r = x->relay = take_relay(&x->server->relays);
    size_t attempts = 0;
    el_error err = EL_OUT_OF_MEMORY;
    for (size_t i = 0; r && i < count; i++) {
        r->client = x->connection;
        r->backend = backends[i];
        el_buffer_cut(&r->request, 0);
        rt_put_with_model(&r->request, x->json, x->root, r->backend->model);
        for (const rt_endpoint *e = r->backend->endpoints; e && el_buffer_ok(&r->request, &err);
             e = e->next) {
            attempts++;
            if (try_endpoint(x, e, i + 1 == count && !e->next, &err))
                return accept_reply(x, attempts, route);
            if (x->connection->client_left)
                return sv_fail(x, SV_CLIENT_LEFT, "the client has left");
            count_failure(x, &err);
        }
    }
    return sv_fail(x, SV_BAD_GATEWAY, "no back end answered; of %s: %s", backends[count - 1]->name,
                   err.status == ELIGO_ERR_NETWORK && !r->transfer.status
                       ? "it could not be reached"
                       : err.message);
}

const char *sv_relay_backend(const sv_exchange *x)
{
    return x->relay->backend->name;
}

ssize_t sv_relay_read(sv_exchange *x, char *out, size_t size)
{
    sv_relay *r = x->relay;
    el_buffer *body = &r->transfer.body;
    el_error err;
    if (r->relayed == body->size) {
        r->relayed = 0;
        el_buffer_cut(body, 0);
        sv_serve_client(x->connection, NULL, 0);
        if (!wait_for_more(r, &err)) {
            if (!x->connection->client_left)
                count_failure(x, &err);
            return -1;
        }
    }
    size = el_min(size, body->size - r->relayed);
    memcpy(out, el_buffer_str(body).data + r->relayed, size);
    r->relayed += size;
    sv_await_client(x->connection, size);
    return (ssize_t)size;
}
