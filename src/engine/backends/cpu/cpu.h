/* The back end that runs on the CPU. */
#ifndef EL_CPU_H
#define EL_CPU_H

#include "base/pool.h"
#include "engine/backends/backend.h"
#include "engine/kernels/matrix.h"
#include "engine/weights/backbone.h"
#include "engine/weights/tower.h"

/* Work for one thread while the others pack the weights. Zeroed, there is none. */
typedef struct {
    void (*run)(void *context);
    void *context;
} el_side_job;

typedef struct {
    const el_kernels *kernels;
    el_pool *pool;
    el_precision precision;
    el_mask mask;
    const el_tower *tower; /* NULL if the model has none */
    el_side_job side_job;
} el_cpu_settings;

/* Packs the weights. The backbone, the tower, the kernels and the pool must outlive the back end,
 * and the caller holds the pool here and during each pass. */
bool el_cpu_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
                 el_error *err);

/* The bytes that weights take once they are packed. */
size_t el_cpu_layers_size(const el_layers *layers, el_precision precision);
size_t el_cpu_tower_size(const el_tower *tower, el_precision precision);

#endif
