/* The memory that loaded models may use, and which of it a model counts against: the machine's, a
 * GPU's, or both. */
#ifndef SV_MEMORY_BUDGET_H
#define SV_MEMORY_BUDGET_H

#include "protocol/description.h"

typedef struct {
    size_t machine, gpu;
} sv_bytes;

typedef struct {
    sv_bytes limit;
    size_t max_gpu_model; /* bytes; a larger model runs on the CPU */
    bool gpus_optional;   /* --device auto: a model that is too large, or at f32, runs on the CPU */
    bool shared;          /* unified memory: the GPUs use the machine's */
} sv_memory_budget;

/* The GPUs' limit is the memory that was free on them when the runtime was opened. `options` are
 * those that it was opened with. */
sv_memory_budget sv_memory_budget_of(size_t memory_limit, const eligo_runtime *runtime,
                                     const eligo_options *options);

/* The memory that a model takes once loaded. */
sv_bytes sv_memory_needed(const sv_memory_budget *budget, const el_description *model);

#endif
