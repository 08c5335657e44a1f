/* Whose turn it is on a runtime's threads.
 *
 * Turns go in the order in which they were asked for, and one that finds the threads free starts at
 * once, on its caller's own thread. Two things keep that from being slow or unfair:
 *   - A turn may carry the work of others that wait, so that small prompts share a pass.
 *   - At its pauses, a turn gives way to one that costs far less. It then runs for as long as it
 *     stood still before it gives way again, so neither starves the other. */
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
    /* The caller's */
    double cost;  /* in multiply-adds, roughly; one of 0 goes before all work */
    el_stop stop; /* asked while it waits */
    void *work;   /* for another turn to carry, or NULL */

    double waited; /* seconds, before it started and while it gave way */

    struct el_scheduler *scheduler;
    el_ticket_state state;
    struct el_ticket *next;        /* among those that wait, or that one turn carries */
    struct el_ticket *merged;      /* by this one */
    struct el_ticket *interrupted; /* by this one */
    double undisturbed_until;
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

/* Waits, and returns true with the pool acquired. If it returns false, the turn was asked to stop,
 * or its state is EL_TICKET_SERVED: another has done its work. */
bool el_scheduler_acquire(el_ticket *ticket, el_scheduler *scheduler);

/* Offers `try_merge` the work of each that waits. Those whose work it takes wait for this one's
 * end.
 */
void el_scheduler_merge_waiting(el_ticket *ticket, bool (*try_merge)(void *work, void *other));

/* Others may use the pool, and any scratch that it guards, before this returns. */
void el_scheduler_yield(el_ticket *ticket);

void el_scheduler_release(el_ticket *ticket);

#endif
