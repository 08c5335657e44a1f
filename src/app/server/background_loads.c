/* The loads that no request waits for: the router's deciders, and a model that needs repair. */
#include "app/server/model_pool.h"

#include "app/terminal/output.h"
#include "base/system.h"

static const double SECONDS_BETWEEN_TRIES = 10;

static bool may_try_again(const sv_model *model)
{
    return model->failed_at == 0 || el_now() > model->failed_at + SECONDS_BETWEEN_TRIES;
}

static bool load_in_background(sv_model_pool *pool, sv_model *model, el_stop stop, el_error *err)
{
    const bool ok = sv_model_pool_acquire(pool, model, stop, err);
    if (ok)
        sv_model_pool_release(pool, model);
    el_lock_take(&pool->lock);
    model->failed_at = ok ? 0 : el_now();
    el_lock_drop(&pool->lock);
    return ok;
}

void sv_model_pool_load_requested(sv_model_pool *pool, el_stop stop)
{
    el_error err;
    for (size_t i = 0; i < pool->catalogue.count; i++) {
        sv_model *m = &pool->catalogue.models[i];
        el_lock_take(&pool->lock);
        const bool wanted = m->load_requested && may_try_again(m);
        if (wanted)
            m->load_requested = false;
        el_lock_drop(&pool->lock);
        if (wanted && !load_in_background(pool, m, stop, &err))
            cli_say("chats are routed without %s: %s", m->name, err.message);
    }
}

void sv_model_pool_watch(sv_model_pool *pool, sv_model *model, el_stop stop)
{
    el_error err;
    el_lock_take(&pool->lock);
    const uint64_t load_count = model->load_count;
    el_lock_drop(&pool->lock);
    const sv_files_stamp now = sv_stamp_files(model->description);

    el_lock_take(&pool->lock);
    const bool changed = model->load_count == load_count && now.all != model->files.all;
    if (changed && model->state == SV_LOADED &&
        (model->health == SV_DAMAGED || sv_were_overwritten(model->files, now)))
        model->health = SV_CHANGED;
    const bool due =
        model->health != SV_SOUND && !sv_takes_users(model) && (changed || may_try_again(model));
    el_lock_drop(&pool->lock);
    if (due && !load_in_background(pool, model, stop, &err))
        cli_say("%s cannot be loaded: %s", model->name, err.message);
}
