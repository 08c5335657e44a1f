/* Loads the catalogue's models on demand, and evicts them in LRU order to stay within the memory
 * budget. Idle models go first. One that is in use is unloaded only once its users have released
 * it. One whose weights are overwritten is loaded again. */
#ifndef SV_MODEL_POOL_H
#define SV_MODEL_POOL_H

#include "app/server/catalogue.h"
#include "app/server/memory_budget.h"
#include "app/server/settings.h"
#include "base/thread.h"

typedef struct {
    sv_catalogue catalogue;
    const sv_settings *settings;
    const cli_session *session;
    eligo_runtime *runtime;
    sv_memory_budget budget;

    el_lock lock;
    bool changing; /* a thread is loading or unloading; only one may at a time */
} sv_model_pool;

/* Its catalogue is empty at first. Close it even after a failure. */
bool sv_model_pool_open(sv_model_pool *pool, const sv_settings *settings,
                        const cli_session *session, el_error *err);
void sv_model_pool_close(sv_model_pool *pool);

/* Fails if the model would exceed --memory-limit even with no other loaded. The message gives both
 * sizes. */
bool sv_model_pool_check_fit(const sv_model_pool *pool, const sv_model *model, el_error *err);

/* Whether that is why a load failed. */
static inline bool sv_is_too_large(const el_error *err)
{
    return err->status == ELIGO_ERR_ARGUMENT && err->limit;
}

/* The caller holds the pool's lock. */
static inline bool sv_takes_users(const sv_model *model)
{
    return model->state == SV_LOADED && !model->evicting && model->health != SV_CHANGED;
}

/* Blocks until model->decider is loaded. It stays loaded until sv_model_pool_release(). */
bool sv_model_pool_acquire(sv_model_pool *pool, sv_model *model, el_stop stop, el_error *err);
/* Never blocks. If the model is not available, it returns false and requests a load from
 * sv_model_pool_load_requested(). */
bool sv_model_pool_acquire_if_loaded(sv_model_pool *pool, sv_model *model);
void sv_model_pool_release(sv_model_pool *pool, sv_model *model);

/* Call it with a run's results, before releasing the model. True if they were spoilt by a change
 * to its files: the next acquire loads those, and the run can be repeated. */
bool sv_model_pool_review(sv_model_pool *pool, sv_model *model, eligo_result *const *results,
                          size_t count);

sv_model_health sv_model_pool_health(sv_model_pool *pool, const sv_model *model);
sv_model_state sv_model_pool_state(sv_model_pool *pool, const sv_model *model);

void sv_model_pool_unload_idle(sv_model_pool *pool);

/* ---- In background_loads.c ---- */

void sv_model_pool_load_requested(sv_model_pool *pool, el_stop stop);
/* Loads a model again if it has been overwritten or repaired, without waiting for a request. */
void sv_model_pool_watch(sv_model_pool *pool, sv_model *model, el_stop stop);

#endif
