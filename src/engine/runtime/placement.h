/* Putting a model's network on a device. */
#ifndef EL_PLACEMENT_H
#define EL_PLACEMENT_H

#include "engine/backends/cpu/cpu.h"
#include "engine/runtime/lane.h"

/* The bytes that a GPU must have free for a model. `tower` may be NULL. */
size_t el_gpu_need(const el_backbone *backbone, const el_tower *tower);

typedef struct {
    const el_backbone *backbone;
    const el_tower *tower; /* or NULL */
    el_mask mask;
    el_precision precision;
} el_network;

typedef struct {
    el_backend *backend;
    el_lane *lane; /* whose pool is held during each call of the back end */
    const char *device;
    char note[1024]; /* for the user: why this device; empty if it is the expected one */
} el_placement;

/* Opens a back end on the runtime's wanted device. Under "auto", it falls back to the CPU if the
 * GPU lacks memory or fails. The caller holds no pool. */
bool el_place(el_placement *placement, eligo_runtime *runtime, el_network network, el_error *err);

#endif
