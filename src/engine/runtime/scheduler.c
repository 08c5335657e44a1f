#include "engine/runtime/scheduler.h"

#include <assert.h>
#include <math.h>

#include "base/system.h"

/* A ticket yields only to one that costs less than this share of it. Suspended work keeps its
 * memory, and with this ratio nested yields add at most a third. */
static const double YIELD_COST_RATIO = 0.25;
static const double MAX_UNDISTURBED_SECONDS = 2;
static const double SECONDS_BETWEEN_CHECKS = 0.05; /* cancelling only sets a flag */

void el_scheduler_init(el_scheduler *scheduler, el_pool *pool)
{
    *scheduler = (el_scheduler){.pool = pool};
    el_lock_init(&scheduler->lock);
}

void el_scheduler_destroy(el_scheduler *scheduler)
{
    el_lock_destroy(&scheduler->lock);
}

static el_ticket **link_to(el_scheduler *scheduler, const el_ticket *ticket)
{
    el_ticket **link = &scheduler->waiting;
    while (*link != ticket)
        link = &(*link)->next;
    return link;
}

static el_ticket *dequeue(el_scheduler *scheduler, el_ticket **link)
{
    el_ticket *ticket = *link;
    assert(ticket->state == EL_TICKET_WAITING);
    *link = ticket->next;
    scheduler->waiting_count--;
    return ticket;
}

static void give_to(el_scheduler *scheduler, el_ticket *ticket)
{
    scheduler->current = ticket;
    if (ticket)
        ticket->state = EL_TICKET_RUNNING;
    el_lock_notify(&scheduler->lock);
}

bool el_scheduler_acquire(el_ticket *ticket, el_scheduler *scheduler)
{
    const double start = el_now();
    *ticket = (el_ticket){
        .cost = ticket->cost, .stop = ticket->stop, .work = ticket->work, .scheduler = scheduler};
    el_lock_take(&scheduler->lock);
    if (scheduler->current) {
        *link_to(scheduler, NULL) = ticket;
        scheduler->waiting_count++;
    } else {
        give_to(scheduler, ticket);
    }
    while (ticket->state == EL_TICKET_MERGED ||
           (ticket->state == EL_TICKET_WAITING && !el_stopped(ticket->stop)))
        el_lock_wait_for(&scheduler->lock, SECONDS_BETWEEN_CHECKS);
    if (ticket->state == EL_TICKET_WAITING)
        dequeue(scheduler, link_to(scheduler, ticket));
    const bool running = ticket->state == EL_TICKET_RUNNING;
    el_lock_drop(&scheduler->lock);
    ticket->waited = el_now() - start;
    if (running)
        el_pool_acquire(scheduler->pool);
    return running;
}

void el_scheduler_merge_waiting(el_ticket *ticket, bool (*try_merge)(void *work, void *other))
{
    el_scheduler *scheduler = ticket->scheduler;
    el_lock_take(&scheduler->lock);
    assert(scheduler->current == ticket && ticket->work);
    for (el_ticket **link = &scheduler->waiting; *link;) {
        if (!(*link)->work || !try_merge(ticket->work, (*link)->work)) {
            link = &(*link)->next;
            continue;
        }
        el_ticket *other = dequeue(scheduler, link);
        other->state = EL_TICKET_MERGED;
        other->next = ticket->merged;
        ticket->merged = other;
    }
    el_lock_drop(&scheduler->lock);
}

static bool may_be_disturbed(const el_ticket *ticket)
{
    return ticket->scheduler->waiting_count && el_now() > ticket->undisturbed_until;
}

/* The link to the first waiting ticket that is far cheaper, or else the queue's end. */
static el_ticket **link_to_cheaper(const el_ticket *ticket)
{
    el_ticket **link = &ticket->scheduler->waiting;
    while (*link && (*link)->cost >= YIELD_COST_RATIO * ticket->cost)
        link = &(*link)->next;
    return link;
}

bool el_scheduler_should_yield(const el_ticket *ticket)
{
    if (!may_be_disturbed(ticket))
        return false;
    el_lock_take(&ticket->scheduler->lock);
    const bool found = *link_to_cheaper(ticket);
    el_lock_drop(&ticket->scheduler->lock);
    return found;
}

void el_scheduler_yield(el_ticket *ticket)
{
    el_scheduler *scheduler = ticket->scheduler;
    if (!may_be_disturbed(ticket))
        return;
    const double start = el_now();
    el_lock_take(&scheduler->lock);
    el_ticket **link = link_to_cheaper(ticket);
    const bool yields = *link;
    if (yields) {
        (*link)->interrupted = ticket;
        el_pool_release(scheduler->pool);
        give_to(scheduler, dequeue(scheduler, link));
    }
    while (scheduler->current != ticket)
        el_lock_wait(&scheduler->lock);
    el_lock_drop(&scheduler->lock);
    if (!yields)
        return;
    el_pool_acquire(scheduler->pool);
    const double suspended = el_now() - start;
    ticket->waited += suspended;
    ticket->undisturbed_until = el_now() + fmin(suspended, MAX_UNDISTURBED_SECONDS);
}

void el_scheduler_release(el_ticket *ticket)
{
    el_scheduler *scheduler = ticket->scheduler;
    el_pool_release(scheduler->pool);
    el_lock_take(&scheduler->lock);
    assert(scheduler->current == ticket);
    for (el_ticket *other = ticket->merged; other; other = other->next)
        other->state = EL_TICKET_SERVED;
    el_ticket *next = ticket->interrupted;
    if (!next && scheduler->waiting)
        next = dequeue(scheduler, &scheduler->waiting);
    give_to(scheduler, next);
    el_lock_drop(&scheduler->lock);
}
