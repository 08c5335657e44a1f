/* What the handles of eligo.h are. */
#ifndef EL_ENGINE_H
#define EL_ENGINE_H

#include <stdatomic.h>

#include "base/pool.h"
#include "engine/cache.h"
#include "engine/options.h"

struct eligo_runtime {
    atomic_size_t references;
    el_pool *pool;
    el_kernels kernels;
    el_cache cache;
    char *info;
};

struct eligo_model {
    eligo_runtime *runtime;
    el_profile profile;
    el_backend *backend;
    el_confidence confidence;
    char *name, *info;
};

struct eligo_request {
    el_request request;
    double deadline; /* on the clock of el_now(), or infinite */
    atomic_bool cancelled;
};

enum { EL_MEASURES = ELIGO_MULTIPLY_ADDS + 1 };

struct eligo_result {
    el_error error; /* its status is ELIGO_OK unless the request failed */
    char *json;
    double *probabilities;
    size_t *starts; /* where each question's probabilities start, and the last one's end */
    size_t question_count;
    double measures[EL_MEASURES];
};

bool el_runtime_open(eligo_runtime **runtime, const el_settings *settings, el_error *err);

/* A result that needs no memory: every request gets it when there is none. */
eligo_result *el_result_out_of_memory(void);

/* Completes a result from a plan that has run. It takes the plan's probabilities. */
bool el_result_fill(eligo_result *result, const eligo_model *model, const el_request *request,
                    el_plan *plan, el_error *err);

#endif
