#include "base/thread.h"

void el_slots_init(el_slots *slots, size_t count)
{
    el_lock_init(&slots->lock);
    slots->free = count;
}

void el_slots_destroy(el_slots *slots)
{
    el_lock_destroy(&slots->lock);
}

bool el_slots_enter(el_slots *slots, el_stop stop, el_error *err)
{
    el_lock_take(&slots->lock);
    while (!slots->free && !el_stopped(stop))
        el_lock_wait_for(&slots->lock, 0.05);
    const bool entered = slots->free;
    slots->free -= entered;
    el_lock_drop(&slots->lock);
    return entered || el_fail_stopped(err);
}

void el_slots_leave(el_slots *slots)
{
    el_lock_take(&slots->lock);
    slots->free++;
    el_lock_notify(&slots->lock);
    el_lock_drop(&slots->lock);
}
