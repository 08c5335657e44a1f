#include "app/server/connections.h"

#include <assert.h>
#include <math.h>

#include "base/program/sockets.h"
#include "base/system.h"

static const double MIN_BYTES_PER_SECOND = 16384;
static const double SECONDS_BETWEEN_ROUNDS = 0.02;

static void inspect(sv_connection *c, double now)
{
    if (now > c->deadline)
        el_hang_up(c->descriptor);
    if (c->deadline == HUGE_VAL && el_has_hung_up(c->descriptor))
        c->client_left = true;
    for (size_t i = 0; c->client_left && i < c->request_count; i++)
        eligo_request_cancel(c->requests[i]);
}

static void keep_watch(void *context)
{
    sv_connections *all = context;
    el_lock_take(&all->lock);
    while (!all->closing) {
        const double now = el_now();
        for (sv_connection *c = all->first; c; c = c->next)
            inspect(c, now);
        if (all->first)
            el_lock_wait_for(&all->lock, SECONDS_BETWEEN_ROUNDS);
        else
            el_lock_wait(&all->lock);
    }
    el_lock_drop(&all->lock);
}

bool sv_connections_open(sv_connections *all, double timeout, el_error *err)
{
    *all = (sv_connections){.timeout = timeout};
    el_lock_init(&all->lock);
    return el_thread_start(&all->watcher, keep_watch, all, err);
}

void sv_connections_close(sv_connections *all)
{
    el_lock_take(&all->lock);
    all->closing = true;
    el_lock_notify(&all->lock);
    el_lock_drop(&all->lock);
    el_thread_join(&all->watcher);
    assert(!all->first);
    el_lock_destroy(&all->lock);
}

sv_connection *sv_connection_add(sv_connections *all, int descriptor)
{
    sv_connection *c = el_new(1, sizeof *c);
    if (!c)
        return NULL;
    el_lock_take(&all->lock);
    *c = (sv_connection){.next = all->first,
                         .link = &all->first,
                         .all = all,
                         .descriptor = descriptor,
                         .deadline = el_now() + all->timeout};
    if (c->next)
        c->next->link = &c->next;
    else
        el_lock_notify(&all->lock);
    all->first = c;
    el_lock_drop(&all->lock);
    return c;
}

void sv_connection_remove(sv_connection *c)
{
    if (!c)
        return;
    el_lock_take(&c->all->lock);
    *c->link = c->next;
    if (c->next)
        c->next->link = c->link;
    el_lock_drop(&c->all->lock);
    free(c);
}

void sv_await_client(sv_connection *c, size_t bytes)
{
    el_lock_take(&c->all->lock);
    c->deadline = el_now() + c->all->timeout + (double)bytes / MIN_BYTES_PER_SECOND;
    el_lock_drop(&c->all->lock);
}

void sv_credit_client(sv_connection *c, size_t bytes)
{
    el_lock_take(&c->all->lock);
    c->deadline =
        fmin(c->deadline + (double)bytes / MIN_BYTES_PER_SECOND, el_now() + c->all->timeout);
    el_lock_drop(&c->all->lock);
}

void sv_serve_client(sv_connection *c, eligo_request *const *requests, size_t count)
{
    el_lock_take(&c->all->lock);
    c->deadline = HUGE_VAL;
    c->requests = requests;
    c->request_count = count;
    el_lock_drop(&c->all->lock);
}
