#include "engine/runtime/turns.h"

#include <math.h>

#include "base/system.h"

/* Work that stands still keeps its memory. With this ratio, that adds up to a third more at most.
 */
static const double FAR_LESS = 0.25;
static const double MAX_UNDISTURBED_SECONDS = 2;
static const double SECONDS_BETWEEN_CHECKS = 0.05; /* cancelling only sets a flag */

void el_turns_init(el_turns *turns, el_pool *pool)
{
    *turns = (el_turns){pool};
    el_lock_init(&turns->lock);
}

void el_turns_destroy(el_turns *turns)
{
    el_lock_destroy(&turns->lock);
}

static el_turn **link_to(el_turns *turns, const el_turn *turn)
{
    el_turn **link = &turns->waiting;
    while (*link != turn)
        link = &(*link)->next;
    return link;
}

static el_turn *take_out(el_turns *turns, el_turn **link)
{
    el_turn *turn = *link;
    *link = turn->next;
    turns->waiting_count--;
    return turn;
}

static void give_to(el_turns *turns, el_turn *turn)
{
    turns->current = turn;
    if (turn)
        turn->state = EL_TURN_RUNNING;
    el_lock_notify(&turns->lock);
}

bool el_turn_take(el_turn *turn, el_turns *turns)
{
    const double start = el_now();
    *turn = (el_turn){turn->cost, turn->stop, turn->work, .turns = turns};
    el_lock_take(&turns->lock);
    if (turns->current) {
        *link_to(turns, NULL) = turn;
        turns->waiting_count++;
    } else {
        give_to(turns, turn);
    }
    while (turn->state == EL_TURN_CARRIED ||
           (turn->state == EL_TURN_WAITING && !el_stopped(turn->stop)))
        el_lock_wait_for(&turns->lock, SECONDS_BETWEEN_CHECKS);
    if (turn->state == EL_TURN_WAITING)
        take_out(turns, link_to(turns, turn));
    const bool running = turn->state == EL_TURN_RUNNING;
    el_lock_drop(&turns->lock);
    turn->waited = el_now() - start;
    if (running)
        el_pool_acquire(turns->pool);
    return running;
}

void el_turn_carry(el_turn *turn, bool (*take_on)(void *own, void *other))
{
    el_turns *turns = turn->turns;
    el_lock_take(&turns->lock);
    for (el_turn **link = &turns->waiting; *link;) {
        if (!(*link)->work || !take_on(turn->work, (*link)->work)) {
            link = &(*link)->next;
            continue;
        }
        el_turn *other = take_out(turns, link);
        other->state = EL_TURN_CARRIED;
        other->next = turn->carried;
        turn->carried = other;
    }
    el_lock_drop(&turns->lock);
}

void el_turn_pause(el_turn *turn)
{
    el_turns *turns = turn->turns;
    const double start = turns->waiting_count ? el_now() : 0;
    if (start <= turn->undisturbed_until)
        return;
    el_lock_take(&turns->lock);
    el_turn **link = &turns->waiting;
    while (*link && (*link)->cost >= FAR_LESS * turn->cost)
        link = &(*link)->next;
    const bool gives_way = *link;
    if (gives_way) {
        (*link)->interrupted = turn;
        el_pool_release(turns->pool);
        give_to(turns, take_out(turns, link));
    }
    while (turns->current != turn)
        el_lock_wait(&turns->lock);
    el_lock_drop(&turns->lock);
    if (!gives_way)
        return;
    el_pool_acquire(turns->pool);
    const double stood = el_now() - start;
    turn->waited += stood;
    turn->undisturbed_until = el_now() + fmin(stood, MAX_UNDISTURBED_SECONDS);
}

void el_turn_end(el_turn *turn)
{
    el_turns *turns = turn->turns;
    el_pool_release(turns->pool);
    el_lock_take(&turns->lock);
    for (el_turn *other = turn->carried; other; other = other->next)
        other->state = EL_TURN_SERVED;
    give_to(turns, turn->interrupted ? turn->interrupted
                   : turns->waiting  ? take_out(turns, &turns->waiting)
                                     : NULL);
    el_lock_drop(&turns->lock);
}
