/* Which memory a model's size counts against: the machine's, a GPU's, or both. */
#ifndef SV_MEMORY_BUDGET_H
#define SV_MEMORY_BUDGET_H

#include "base/json.h"

typedef struct {
    size_t machine, gpu;
} sv_bytes;

typedef struct {
    sv_bytes limit;
    size_t max_gpu_model; /* model that goes to a GPU */
    bool shared;          /* the GPUs' memory is the machine's */
} sv_memory_budget;

/* The GPUs have what was free when the runtime was opened, with these options. */
bool sv_memory_budget_of(sv_memory_budget *budget, size_t memory_limit,
                         const eligo_runtime *runtime, const eligo_options *options, el_error *err);

/* `info` is that of eligo_decider_describe(). */
sv_bytes sv_memory_needed(const sv_memory_budget *budget, const el_json *info);

#endif
