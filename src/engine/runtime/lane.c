#include "engine/runtime/lane.h"

bool el_lane_open(el_lane **out, size_t threads, size_t cache_size, el_error *err)
{
    el_lane *lane = el_new(1, sizeof *lane);
    *out = NULL;
    if (!lane)
        return el_fail_memory(err);
    if (!el_pool_open(&lane->pool, threads, err)) {
        free(lane);
        return false;
    }
    el_scheduler_init(&lane->scheduler, lane->pool);
    lane->cache.budget = cache_size;
    *out = lane;
    return true;
}

void el_lane_close(el_lane *lane)
{
    if (!lane)
        return;
    el_pool_close(lane->pool);
    el_scheduler_destroy(&lane->scheduler);
    free(lane);
}
