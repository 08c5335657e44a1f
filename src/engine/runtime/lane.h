/* A lane is what the models on one device share, and take turns at. Lanes run at the same time. */
#ifndef EL_LANE_H
#define EL_LANE_H

#include "engine/runtime/prefix_cache.h"
#include "engine/runtime/scheduler.h"

typedef struct {
    el_pool *pool; /* on a GPU's lane, it only makes image patches and runs heads */
    el_scheduler scheduler;
    el_prefix_cache cache;
} el_lane;

bool el_lane_open(el_lane **lane, size_t threads, size_t cache_size, el_error *err);
void el_lane_close(el_lane *lane);

#endif
