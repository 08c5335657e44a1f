/* Which of the catalogue's models are loaded. One is loaded when it is first needed. To make room,
 * the least recently used go: the idle ones first, and one in use only once its users are done. */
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
    bool changing; /* one thread at a time loads and unloads */
} sv_model_pool;

/* Its catalogue is empty at first. Close it even after a failure. */
bool sv_model_pool_open(sv_model_pool *pool, const sv_settings *settings,
                        const cli_session *session, el_error *err);
void sv_model_pool_close(sv_model_pool *pool);

/* Fails with the two sizes if the model could not be loaded even alone. */
bool sv_model_pool_check_fit(const sv_model_pool *pool, const sv_model *model, el_error *err);

/* Waits until model->decider is there. It stays until the model is given back. */
bool sv_model_pool_acquire(sv_model_pool *pool, sv_model *model, el_stop stop, el_error *err);
/* Never waits. A model that is not there is noted for sv_model_pool_load_requested(). */
bool sv_model_pool_acquire_if_loaded(sv_model_pool *pool, sv_model *model);
void sv_model_pool_release(sv_model_pool *pool, sv_model *model);

sv_model_state sv_model_pool_state(sv_model_pool *pool, const sv_model *model);

void sv_model_pool_load_requested(sv_model_pool *pool, el_stop stop);
void sv_model_pool_unload_idle(sv_model_pool *pool);

#endif
