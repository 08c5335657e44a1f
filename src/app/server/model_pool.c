#include "app/server/model_pool.h"

#include <assert.h>

#include "app/terminal/output.h"
#include "base/system.h"
#include "kit/common/errors.h"

static const double SECONDS_BETWEEN_CHECKS = 0.05;
/* Files that have changed must stand still for so long before a load. Halfway through a copy, a
 * folder may hold a model that loads, and is neither the old one nor the new. */
static const double SECONDS_TO_SETTLE = 1;

/* NOLINTBEGIN(bugprone-macro-parentheses): `m` is declared here */
#define EACH(m, pool)                            \
    for (sv_model *m = (pool)->catalogue.models; \
         m && m < (pool)->catalogue.models + (pool)->catalogue.count; m++)
/* NOLINTEND(bugprone-macro-parentheses) */

bool sv_model_pool_open(sv_model_pool *pool, const sv_settings *settings,
                        const cli_session *session, el_error *err)
{
    eligo_error *error = NULL;
    *pool = (sv_model_pool){.settings = settings, .session = session};
    el_lock_init(&pool->lock);
    if (!el_check(eligo_runtime_open(&pool->runtime, session->options, &error), &error, err))
        return false;
    pool->budget = sv_memory_budget_of(settings->memory_limit, pool->runtime, session->options);
    return true;
}

void sv_model_pool_close(sv_model_pool *pool)
{
    for (size_t i = 0; i < pool->catalogue.count; i++)
        eligo_decider_close(pool->catalogue.models[i].decider);
    sv_catalogue_free(&pool->catalogue);
    eligo_runtime_close(pool->runtime);
    el_lock_destroy(&pool->lock);
}

bool sv_model_pool_check_fit(const sv_model_pool *pool, const sv_model *model, el_error *err)
{
    const size_t limit = pool->budget.limit.machine,
                 need = sv_memory_needed(&pool->budget, model->description).machine;
    return need <= limit ||
           el_fail_over(err, ELIGO_ERR_ARGUMENT, limit,
                        "%s needs %zu MiB of memory, and the server's --memory-limit is %zu MiB",
                        model->name, el_div_up(need, 1 << 20), limit >> 20);
}

/* ---- Called with the lock held and `changing` set. Slow work drops the lock. ---- */

static void unload(sv_model_pool *pool, sv_model *model, const char *why)
{
    assert(pool->changing && model->state == SV_LOADED && !model->users);
    eligo_decider *decider = model->decider;
    model->decider = NULL;
    model->state = SV_UNLOADED;
    el_lock_drop(&pool->lock);
    eligo_decider_close(decider);
    cli_say("unloaded %s, %s", model->name, why);
    el_lock_take(&pool->lock);
}

/* The order of eviction: idle before in use, then one that is already being evicted, and then the
 * least recently used. */
static bool evicts_before(const sv_model *a, const sv_model *b)
{
    const bool a_idle = !a->users, b_idle = !b->users;
    if (a_idle != b_idle)
        return a_idle;
    if (a->evicting != b->evicting)
        return a->evicting;
    return a->last_used < b->last_used;
}

/* The loaded model to evict next so that `wanted` fits, or NULL if none needs to go. */
static sv_model *next_to_evict(const sv_model_pool *pool, const sv_model *wanted)
{
    const sv_memory_budget *budget = &pool->budget;
    const sv_bytes needed = sv_memory_needed(budget, wanted->description);
    sv_bytes total = needed;
    size_t count = 1;
    sv_model *victim = NULL;
    EACH (m, pool) {
        const sv_bytes held =
            m->state == SV_LOADED ? sv_memory_needed(budget, m->description) : (sv_bytes){0};
        total = (sv_bytes){total.machine + held.machine, total.gpu + held.gpu};
        count += m->state == SV_LOADED;
    }
    EACH (m, pool) {
        const sv_bytes held = sv_memory_needed(budget, m->description);
        const bool helps = count > pool->settings->max_loaded ||
                           (held.machine && total.machine > budget->limit.machine) ||
                           (held.gpu && needed.gpu && total.gpu > budget->limit.gpu);
        if (m->state == SV_LOADED && helps && (!victim || evicts_before(m, victim)))
            victim = m;
    }
    return victim;
}

static bool evict_until_fit(sv_model_pool *pool, const sv_model *wanted, el_stop stop)
{
    sv_model *victim = next_to_evict(pool, wanted);
    while (victim && !el_stopped(stop)) {
        victim->evicting = true;
        if (victim->users)
            el_lock_wait_for(&pool->lock, SECONDS_BETWEEN_CHECKS);
        else
            unload(pool, victim, "to make room");
        victim = next_to_evict(pool, wanted);
    }
    EACH (m, pool)
        m->evicting = false;
    return !victim;
}

static bool unload_if_changed(sv_model_pool *pool, sv_model *model, el_stop stop)
{
    while (model->state == SV_LOADED && !el_stopped(stop)) {
        if (model->users)
            el_lock_wait_for(&pool->lock, SECONDS_BETWEEN_CHECKS);
        else
            unload(pool, model, "whose files have changed");
    }
    return model->state != SV_LOADED;
}

/* Whether they have changed since they were last seen. If so, they get time to settle. */
static bool files_have_changed(sv_model_pool *pool, sv_model *model)
{
    el_lock_drop(&pool->lock);
    const sv_files_stamp now = sv_stamp_files(model->description);
    el_lock_take(&pool->lock);
    if (now.all == model->files.all)
        return false;
    model->files = now;
    model->settles_at = el_now() + SECONDS_TO_SETTLE;
    model->outdated = true;
    return true;
}

/* So that room is made for the model as it is now. */
static bool update_description(sv_model_pool *pool, sv_model *model, el_error *err)
{
    if (!model->outdated)
        return true;
    el_lock_drop(&pool->lock);
    const bool ok = sv_describe_again(&pool->catalogue, model, pool->session, err);
    el_lock_take(&pool->lock);
    model->outdated = !ok;
    return ok;
}

/* Close *decider even after a failure. */
static bool open_decider(eligo_decider **decider, sv_model_pool *pool, sv_model *model,
                         el_error *err)
{
    eligo_options *options;
    eligo_error *error = NULL;
    model->state = SV_LOADING;
    el_lock_drop(&pool->lock);
    const bool ok = sv_options_for(&options, model, pool->session->options, err) &&
                    el_check(eligo_decider_open_on(decider, pool->runtime, pool->session->hub,
                                                   model->path, options, &error),
                             &error, err) &&
                    sv_describe_as_opened(&pool->catalogue, model, *decider, err);
    eligo_options_free(options);
    el_lock_take(&pool->lock);
    return ok;
}

/* All the model's waiters become its users at once, so that another load cannot evict it before
 * they wake. */
static void publish(sv_model *model, eligo_decider *decider)
{
    model->decider = decider;
    model->state = SV_LOADED;
    model->health = SV_SOUND;
    model->load_count++;
    model->users = model->waiters;
    model->waiters = 0;
}

/* One that was too large from the start has had its warning, and leaves the server healthy. */
static bool is_damage(const sv_model *model, const el_error *err)
{
    if (sv_is_too_large(err))
        return model->health == SV_CHANGED;
    return err->status != ELIGO_ERR_MEMORY && err->status != ELIGO_ERR_CANCELLED;
}

/* If the files change before or during the load, this loads nothing and is true. Try again. */
static bool try_to_load(sv_model_pool *pool, sv_model *model, el_stop stop, el_error *err)
{
    assert(pool->changing);
    eligo_decider *decider = NULL;
    if (!unload_if_changed(pool, model, stop))
        return el_fail_stopped(err);
    if (files_have_changed(pool, model))
        return true;
    bool ok = update_description(pool, model, err) && sv_model_pool_check_fit(pool, model, err) &&
              (evict_until_fit(pool, model, stop) || el_fail_stopped(err));
    const double start = el_now();
    ok = ok && open_decider(&decider, pool, model, err);
    const bool again = files_have_changed(pool, model), loaded = ok && !again;
    el_lock_drop(&pool->lock);
    if (loaded)
        cli_say("loaded %s in %.1f s", model->name, el_now() - start);
    else
        eligo_decider_close(decider);
    el_lock_take(&pool->lock);
    if (loaded) {
        publish(model, decider);
        return true;
    }
    model->state = SV_UNLOADED;
    if (!again && is_damage(model, err))
        model->health = SV_DAMAGED;
    return again;
}

static void end_change(sv_model_pool *pool)
{
    pool->changing = false;
    el_lock_notify(&pool->lock);
}

/* ---- Using a model ---- */

bool sv_model_pool_acquire(sv_model_pool *pool, sv_model *model, el_stop stop, el_error *err)
{
    bool ok = true;
    el_lock_take(&pool->lock);
    const uint64_t load_count = model->load_count;
    model->waiters++;
    while (ok && model->load_count == load_count && !sv_takes_users(model)) {
        if (pool->changing || el_now() < model->settles_at) {
            el_lock_wait_for(&pool->lock, SECONDS_BETWEEN_CHECKS);
            ok = model->load_count != load_count || !el_stopped(stop) || el_fail_stopped(err);
            continue;
        }
        pool->changing = true;
        ok = try_to_load(pool, model, stop, err);
        end_change(pool);
    }
    /* After a load, publish() has already counted this thread as a user. */
    if (model->load_count == load_count) {
        model->waiters--;
        model->users += ok;
    }
    el_lock_drop(&pool->lock);
    return ok;
}

bool sv_model_pool_acquire_if_loaded(sv_model_pool *pool, sv_model *model)
{
    el_lock_take(&pool->lock);
    const bool loaded = sv_takes_users(model);
    model->users += loaded;
    model->load_requested |= !loaded;
    el_lock_drop(&pool->lock);
    return loaded;
}

void sv_model_pool_release(sv_model_pool *pool, sv_model *model)
{
    el_lock_take(&pool->lock);
    model->last_used = el_now();
    assert(model->users);
    model->users--;
    if (!model->users && pool->changing)
        el_lock_notify(&pool->lock);
    el_lock_drop(&pool->lock);
}

/* Whether it failed, or a stage of it did, because of a file. */
static bool blames_files(const sv_model *model, const eligo_result *result)
{
    const eligo_error *error = eligo_result_error(result);
    if (!error)
        return eligo_result_fallback(result) &&
               sv_names_a_file(model->description, eligo_result_fallback(result));
    const eligo_status status = eligo_error_status(error);
    return (status == ELIGO_ERR_IO || status == ELIGO_ERR_FORMAT) &&
           sv_names_a_file(model->description, eligo_error_message(error));
}

bool sv_model_pool_review(sv_model_pool *pool, sv_model *model, eligo_result *const *results,
                          size_t count)
{
    bool blamed = false, answered = false;
    for (size_t i = 0; i < count; i++) {
        blamed = blamed || blames_files(model, results[i]);
        answered |= !eligo_result_error(results[i]);
    }
    const sv_files_stamp now = blamed ? sv_stamp_files(model->description) : (sv_files_stamp){0};
    el_lock_take(&pool->lock);
    assert(model->users);
    const bool changed = blamed && now.all != model->files.all;
    if (changed)
        model->health = SV_CHANGED;
    else if (model->health != SV_CHANGED && (answered || blamed))
        model->health = answered ? SV_SOUND : SV_DAMAGED;
    el_lock_drop(&pool->lock);
    return changed;
}

sv_model_health sv_model_pool_health(sv_model_pool *pool, const sv_model *model)
{
    el_lock_take(&pool->lock);
    const sv_model_health health = model->health;
    el_lock_drop(&pool->lock);
    return health;
}

sv_model_state sv_model_pool_state(sv_model_pool *pool, const sv_model *model)
{
    el_lock_take(&pool->lock);
    const sv_model_state state = model->state;
    el_lock_drop(&pool->lock);
    return state;
}

void sv_model_pool_unload_idle(sv_model_pool *pool)
{
    const double seconds = (double)pool->settings->idle_seconds;
    el_lock_take(&pool->lock);
    EACH (m, pool) {
        if (seconds == 0 || pool->changing || m->state != SV_LOADED || m->users || m->waiters ||
            el_now() < m->last_used + seconds)
            continue;
        pool->changing = true;
        unload(pool, m, "which was idle");
        end_change(pool);
    }
    el_lock_drop(&pool->lock);
}
