#include "app/server/model_pool.h"

#include "app/terminal/output.h"
#include "base/system.h"

static const double SECONDS_BETWEEN_CHECKS = 0.05, SECONDS_BETWEEN_TRIES = 10;

/* NOLINTBEGIN(bugprone-macro-parentheses): `m` is declared here */
#define EACH(m, pool)                            \
    for (sv_model *m = (pool)->catalogue.models; \
         m < (pool)->catalogue.models + (pool)->catalogue.count; m++)
/* NOLINTEND(bugprone-macro-parentheses) */

bool sv_model_pool_open(sv_model_pool *pool, const sv_settings *settings,
                        const cli_session *session, el_error *err)
{
    eligo_error *error = NULL;
    *pool = (sv_model_pool){.settings = settings, .session = session};
    el_lock_init(&pool->lock);
    return el_check(eligo_runtime_open(&pool->runtime, session->options, &error), &error, err) &&
           sv_memory_budget_of(&pool->room, settings->memory_limit, pool->runtime, session->options,
                               err);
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
    const size_t limit = pool->room.limit.machine,
                 need = sv_need_of(&pool->room, model->info).machine;
    return need <= limit ||
           el_fail_over(err, ELIGO_ERR_ARGUMENT, limit,
                        "%s needs %zu MiB of memory, and the server's --memory-limit is %zu MiB",
                        model->name, el_div_up(need, 1 << 20), limit >> 20);
}

/* ---- With the lock held, and `changing` set. The lock is let go during slow work. ---- */

static void unload(sv_model_pool *pool, sv_model *model, const char *why)
{
    eligo_decider *decider = model->decider;
    model->decider = NULL;
    model->state = SV_UNLOADED;
    el_lock_drop(&pool->lock);
    eligo_decider_close(decider);
    cli_say("unloaded %s, %s", model->name, why);
    el_lock_take(&pool->lock);
}

static bool goes_before(const sv_model *a, const sv_model *b)
{
    if (a->leaving != b->leaving && !a->users == !b->users)
        return a->leaving;
    return !a->users != !b->users ? !a->users : a->last_used < b->last_used;
}

/* The loaded model that must go next for this one to fit, or NULL. */
static sv_model *next_to_evict(const sv_model_pool *pool, const sv_model *wanted)
{
    const sv_memory_budget *room = &pool->room;
    const sv_bytes own = sv_need_of(room, wanted->info);
    sv_bytes all = own;
    size_t count = 1;
    sv_model *first = NULL;
    EACH (m, pool) {
        const sv_bytes held = m->state == SV_LOADED ? sv_need_of(room, m->info) : (sv_bytes){0};
        all = (sv_bytes){all.machine + held.machine, all.gpu + held.gpu};
        count += m->state == SV_LOADED;
    }
    EACH (m, pool) {
        const sv_bytes held = sv_need_of(room, m->info);
        const bool helps = count > pool->settings->max_loaded ||
                           (held.machine && all.machine > room->limit.machine) ||
                           (held.gpu && own.gpu && all.gpu > room->limit.gpu);
        if (m->state == SV_LOADED && helps && (!first || goes_before(m, first)))
            first = m;
    }
    return first;
}

static bool make_room(sv_model_pool *pool, const sv_model *wanted, el_stop stop)
{
    sv_model *other;
    while ((other = next_to_evict(pool, wanted)) && !el_stopped(stop)) {
        other->leaving = true;
        if (other->users)
            el_lock_wait_for(&pool->lock, SECONDS_BETWEEN_CHECKS);
        else
            unload(pool, other, "to make room");
    }
    EACH (m, pool)
        m->leaving = false;
    return !other;
}

/* All that wait for it become its users at once, so that the next load cannot push it out first. */
static bool load(sv_model_pool *pool, sv_model *model, el_error *err)
{
    const double start = el_now();
    eligo_decider *decider = NULL;
    eligo_options *options;
    eligo_error *error = NULL;
    model->state = SV_LOADING;
    el_lock_drop(&pool->lock);
    const bool ok = sv_options_for(&options, model, pool->session->options, err) &&
                    el_check(eligo_decider_open_on(&decider, pool->runtime, pool->session->hub,
                                                   model->path, options, &error),
                             &error, err);
    eligo_options_free(options);
    if (ok)
        cli_say("loaded %s in %.1f s", model->name, el_now() - start);
    el_lock_take(&pool->lock);
    model->decider = decider;
    model->state = ok ? SV_LOADED : SV_UNLOADED;
    if (ok) {
        model->loads++;
        model->users = model->waiters;
        model->waiters = 0;
    }
    return ok;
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
    const uint64_t loads = model->loads;
    model->waiters++;
    while (ok && model->loads == loads && (model->state != SV_LOADED || model->leaving)) {
        if (pool->changing) {
            el_lock_wait_for(&pool->lock, SECONDS_BETWEEN_CHECKS);
            ok = model->loads != loads || !el_stopped(stop) || el_fail_stopped(err);
            continue;
        }
        pool->changing = true;
        ok = (make_room(pool, model, stop) || el_fail_stopped(err)) && load(pool, model, err);
        end_change(pool);
    }
    if (model->loads == loads) {
        model->waiters--;
        model->users += ok;
    }
    el_lock_drop(&pool->lock);
    return ok;
}

bool sv_model_pool_acquire_if_loaded(sv_model_pool *pool, sv_model *model)
{
    el_lock_take(&pool->lock);
    const bool there = model->state == SV_LOADED && !model->leaving;
    model->users += there;
    model->wanted |= !there;
    el_lock_drop(&pool->lock);
    return there;
}

void sv_model_pool_load_wanted(sv_model_pool *pool, el_stop stop)
{
    el_error err;
    EACH (m, pool) {
        el_lock_take(&pool->lock);
        const bool wanted =
            m->wanted && (m->tried == 0 || el_now() > m->tried + SECONDS_BETWEEN_TRIES);
        m->wanted &= !wanted;
        el_lock_drop(&pool->lock);
        if (!wanted)
            continue;
        if (sv_model_pool_check_fit(pool, m, &err) && sv_model_pool_acquire(pool, m, stop, &err)) {
            sv_model_pool_release(pool, m);
        } else {
            cli_say("chats are routed without %s: %s", m->name, err.message);
            m->tried = el_now();
        }
    }
}

void sv_model_pool_release(sv_model_pool *pool, sv_model *model)
{
    el_lock_take(&pool->lock);
    model->last_used = el_now();
    if (!--model->users && pool->changing)
        el_lock_notify(&pool->lock);
    el_lock_drop(&pool->lock);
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
