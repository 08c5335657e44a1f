/* Decides which caller gets a lane's thread pool.
 *
 * Each caller brings a ticket, and tickets are served in FIFO order. One that finds the pool free
 * starts at once, on its caller's own thread. Two things keep that from being slow or unfair:
 *   - The running ticket may merge the work of waiting ones, so that small prompts share a pass.
 *   - At its yield points, it lets a far cheaper ticket run first. It then runs for as long as it
 *     was suspended before it yields again, so neither starves the other. */
#ifndef EL_SCHEDULER_H
#define EL_SCHEDULER_H

#include <stdatomic.h>

#include "base/pool.h"
#include "base/thread.h"

typedef enum {
    EL_TICKET_WAITING,
    EL_TICKET_RUNNING,
    EL_TICKET_MERGED,
    EL_TICKET_SERVED
} el_ticket_state;

typedef struct el_ticket {
    /* Set by the caller */
    double cost;  /* in multiply-adds, roughly; one of 0 goes before all work */
    el_stop stop; /* polled while it waits */
    void *work;   /* what another ticket may merge, or NULL */

    double waited; /* seconds, before it started and while it yielded */

    struct el_scheduler *scheduler;
    el_ticket_state state;
    struct el_ticket *next;        /* in the waiting queue, or in a `merged` list */
    struct el_ticket *merged;      /* the tickets whose work this one does */
    struct el_ticket *interrupted; /* the ticket that yielded to this one */
    double undisturbed_until;      /* it does not yield before this time */
} el_ticket;

typedef struct el_scheduler {
    el_pool *pool;
    el_lock lock;
    el_ticket *current, *waiting;
    atomic_size_t waiting_count;
} el_scheduler;

/* The cost of taking rows through a transformer, which has about 12 width^2 weights a layer. */
static inline double el_cost_of(size_t rows, size_t layers, size_t width)
{
    return 12.0 * (double)(rows * layers) * (double)(width * width);
}

void el_scheduler_init(el_scheduler *scheduler, el_pool *pool);
void el_scheduler_destroy(el_scheduler *scheduler);

/* Waits, and returns true with the pool acquired. If it returns false, the ticket was asked to
 * stop, or its state is EL_TICKET_SERVED: another has done its work. */
bool el_scheduler_acquire(el_ticket *ticket, el_scheduler *scheduler);

/* Calls `try_merge` with this ticket's work and that of each waiting ticket. Those that it accepts
 * are served when this ticket is released. */
void el_scheduler_merge_waiting(el_ticket *ticket, bool (*try_merge)(void *work, void *other));

/* Lets a far cheaper ticket run, if one is waiting. So others may use the pool, and any scratch
 * that it guards, before this returns. */
void el_scheduler_yield(el_ticket *ticket);

/* Whether that would let another run now. The ticket's tasks may ask, to end their job early. */
bool el_scheduler_should_yield(const el_ticket *ticket);

void el_scheduler_release(el_ticket *ticket);

#endif
