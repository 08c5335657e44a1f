/* Whose turn it is on a runtime's threads.
 *
 * Turns go in the order in which they were asked for, and one that finds the threads free starts at
 * once, on its caller's own thread. Two things keep that from being slow or unfair:
 *   - A turn may carry the work of others that wait, so that small prompts share a pass.
 *   - At its pauses, a turn gives way to one that costs far less. It then runs for as long as it
 *     stood still before it gives way again, so neither starves the other. */
#ifndef EL_TURNS_H
#define EL_TURNS_H

#include <stdatomic.h>

#include "base/pool.h"
#include "base/thread.h"

typedef enum { EL_TURN_WAITING, EL_TURN_RUNNING, EL_TURN_CARRIED, EL_TURN_SERVED } el_turn_state;

typedef struct el_turn {
    /* The caller's */
    double cost;  /* in multiply-adds, roughly; one of 0 goes before all work */
    el_stop stop; /* asked while it waits */
    void *work;   /* for another turn to carry, or NULL */

    double waited; /* seconds, before it started and while it gave way */

    struct el_turns *turns;
    el_turn_state state;
    struct el_turn *next;        /* among those that wait, or that one turn carries */
    struct el_turn *carried;     /* by this one */
    struct el_turn *interrupted; /* by this one */
    double undisturbed_until;
} el_turn;

typedef struct el_turns {
    el_pool *pool;
    el_lock lock;
    el_turn *current, *waiting;
    atomic_size_t waiting_count;
} el_turns;

/* The cost of taking rows through a transformer, which has about 12 width^2 weights a layer. */
static inline double el_cost_of(size_t rows, size_t layers, size_t width)
{
    return 12.0 * (double)(rows * layers) * (double)(width * width);
}

void el_turns_init(el_turns *turns, el_pool *pool);
void el_turns_destroy(el_turns *turns);

/* Waits, and returns true with the pool acquired. If it returns false, the turn was asked to stop,
 * or its state is EL_TURN_SERVED: another has done its work. */
bool el_turn_take(el_turn *turn, el_turns *turns);

/* Offers `take_on` the work of each that waits. Those whose work it takes wait for this one's end.
 */
void el_turn_carry(el_turn *turn, bool (*take_on)(void *own, void *other));

/* Others may use the pool, and any scratch that it guards, before this returns. */
void el_turn_pause(el_turn *turn);

void el_turn_end(el_turn *turn);

#endif
