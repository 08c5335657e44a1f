/* The back end that runs on the CPU. */
#ifndef EL_CPU_H
#define EL_CPU_H

#include "base/pool.h"
#include "engine/backends/backend.h"
#include "engine/kernels/matrix.h"
#include "engine/weights/backbone.h"
#include "engine/weights/tower.h"

/* Lets others use the pool while weights are loaded. Zeroed, a load never pauses. */
typedef struct {
    bool (*is_due)(void *context); /* the pool's tasks may call it */
    void (*take)(void *context);   /* only the pool's holder may, between jobs */
    void *context;
} el_pause;

static inline bool el_pause_is_due(el_pause pause)
{
    return pause.is_due && pause.is_due(pause.context);
}

static inline void el_pause_if_due(el_pause pause)
{
    if (el_pause_is_due(pause))
        pause.take(pause.context);
}

typedef struct {
    const el_kernels *kernels;
    el_pool *pool;
    el_precision precision;
    el_mask mask;
    const el_tower *tower; /* NULL if the model has none */
    el_pause pause;
} el_cpu_settings;

/* Packs the weights. The backbone, the tower, the kernels and the pool must outlive the back end,
 * and the caller holds the pool here and during each pass. */
bool el_cpu_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
                 el_error *err);

/* The bytes that weights take once they are packed. */
size_t el_cpu_layers_size(const el_layers *layers, el_precision precision);
size_t el_cpu_tower_size(const el_tower *tower, el_precision precision);

#endif
