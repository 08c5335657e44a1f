#include "app/server/connections.h"

#include <assert.h>
#include <math.h>

#include "base/program/sockets.h"
#include "base/system.h"

static const double MIN_BYTES_PER_SECOND = 16384;
static const double SECONDS_BETWEEN_ROUNDS = 0.02;
static const double SECONDS_TO_STALL = 2;

static void drop(sv_connection *c)
{
    if (c->dropped)
        return;
    el_hang_up(c->descriptor);
    c->dropped = true;
    c->all->dropped_count++;
}

static void inspect(sv_connection *c, double now)
{
    if (now > c->deadline)
        drop(c);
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

bool sv_connections_open(sv_connections *all, size_t max_count, double timeout, el_error *err)
{
    *all = (sv_connections){.max_count = max_count, .timeout = timeout};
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

/* Leaves alone those whose clients wait for us. */
static void drop_most_idle(sv_connections *all)
{
    sv_connection *victim = NULL;
    for (sv_connection *c = all->first; c; c = c->next)
        if (!c->dropped && c->deadline < (victim ? victim->deadline : HUGE_VAL))
            victim = c;
    if (victim)
        drop(victim);
}

sv_connection *sv_connection_add(sv_connections *all, int descriptor)
{
    sv_connection *c = el_new(1, sizeof *c);
    if (!c)
        return NULL;
    const size_t reserve = el_min(SV_RESERVED_CONNECTIONS, all->max_count / 4);
    el_lock_take(&all->lock);
    if (all->count - all->dropped_count + reserve >= all->max_count)
        drop_most_idle(all);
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
    all->count++;
    const bool crowded = all->dropped_count && all->count + reserve / 2 >= all->max_count;
    el_lock_drop(&all->lock);
    /* This is the thread that accepts. In a burst it must not outrun the threads that are ending.
     */
    if (crowded)
        el_sleep(SECONDS_BETWEEN_ROUNDS);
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
    c->all->count--;
    c->all->dropped_count -= c->dropped;
    el_lock_drop(&c->all->lock);
    free(c);
}

void sv_drop_stalled_uploads(sv_connections *all)
{
    el_lock_take(&all->lock);
    const double overdue = el_now() + all->timeout - SECONDS_TO_STALL;
    for (sv_connection *c = all->first; c; c = c->next)
        if (c->holds_bytes && c->deadline < overdue)
            drop(c);
    el_lock_drop(&all->lock);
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
