#include "app/server/roster.h"

#include "app/terminal/output.h"
#include "base/system.h"

static const double SECONDS_BETWEEN_CHECKS = 0.05, SECONDS_BETWEEN_TRIES = 10;

/* NOLINTBEGIN(bugprone-macro-parentheses): `m` is declared here */
#define EACH(m, roster)                            \
    for (sv_model *m = (roster)->catalogue.models; \
         m < (roster)->catalogue.models + (roster)->catalogue.count; m++)
/* NOLINTEND(bugprone-macro-parentheses) */

bool sv_roster_open(sv_roster *roster, const sv_settings *settings, const cli_session *session,
                    el_error *err)
{
    eligo_error *error = NULL;
    *roster = (sv_roster){.settings = settings, .session = session};
    el_lock_init(&roster->lock);
    return el_took(eligo_runtime_open(&roster->runtime, session->options, &error), &error, err) &&
           sv_room_of(&roster->room, settings->memory_limit, roster->runtime, session->options,
                      err);
}

void sv_roster_close(sv_roster *roster)
{
    for (size_t i = 0; i < roster->catalogue.count; i++)
        eligo_decider_close(roster->catalogue.models[i].decider);
    sv_catalogue_free(&roster->catalogue);
    eligo_runtime_close(roster->runtime);
    el_lock_destroy(&roster->lock);
}

bool sv_roster_check_fit(const sv_roster *roster, const sv_model *model, el_error *err)
{
    const size_t limit = roster->room.limit.machine,
                 need = sv_need_of(&roster->room, model->info).machine;
    return need <= limit ||
           el_fail_over(err, ELIGO_ERR_ARGUMENT, limit,
                        "%s needs %zu MiB of memory, and the server's --memory-limit is %zu MiB",
                        model->name, el_div_up(need, 1 << 20), limit >> 20);
}

/* ---- With the lock held, and `changing` set. The lock is let go during slow work. ---- */

static void unload(sv_roster *roster, sv_model *model, const char *why)
{
    eligo_decider *decider = model->decider;
    model->decider = NULL;
    model->state = SV_UNLOADED;
    el_lock_drop(&roster->lock);
    eligo_decider_close(decider);
    cli_say("unloaded %s, %s", model->name, why);
    el_lock_take(&roster->lock);
}

static bool goes_before(const sv_model *a, const sv_model *b)
{
    if (a->leaving != b->leaving && !a->users == !b->users)
        return a->leaving;
    return !a->users != !b->users ? !a->users : a->last_used < b->last_used;
}

/* The loaded model that must go next for this one to fit, or NULL. */
static sv_model *in_the_way(const sv_roster *roster, const sv_model *wanted)
{
    const sv_room *room = &roster->room;
    const sv_bytes own = sv_need_of(room, wanted->info);
    sv_bytes all = own;
    size_t count = 1;
    sv_model *first = NULL;
    EACH (m, roster) {
        const sv_bytes held = m->state == SV_LOADED ? sv_need_of(room, m->info) : (sv_bytes){0};
        all = (sv_bytes){all.machine + held.machine, all.gpu + held.gpu};
        count += m->state == SV_LOADED;
    }
    EACH (m, roster) {
        const sv_bytes held = sv_need_of(room, m->info);
        const bool helps = count > roster->settings->most_loaded ||
                           (held.machine && all.machine > room->limit.machine) ||
                           (held.gpu && own.gpu && all.gpu > room->limit.gpu);
        if (m->state == SV_LOADED && helps && (!first || goes_before(m, first)))
            first = m;
    }
    return first;
}

static bool make_room(sv_roster *roster, const sv_model *wanted, el_stop stop)
{
    sv_model *other;
    while ((other = in_the_way(roster, wanted)) && !el_stopped(stop)) {
        other->leaving = true;
        if (other->users)
            el_lock_wait_for(&roster->lock, SECONDS_BETWEEN_CHECKS);
        else
            unload(roster, other, "to make room");
    }
    EACH (m, roster)
        m->leaving = false;
    return !other;
}

/* All that wait for it become its users at once, so that the next load cannot push it out first. */
static bool load(sv_roster *roster, sv_model *model, el_error *err)
{
    const double start = el_now();
    eligo_decider *decider = NULL;
    eligo_options *options;
    eligo_error *error = NULL;
    model->state = SV_LOADING;
    el_lock_drop(&roster->lock);
    const bool ok = sv_options_for(&options, model, roster->session->options, err) &&
                    el_took(eligo_decider_open_on(&decider, roster->runtime, roster->session->hub,
                                                  model->path, options, &error),
                            &error, err);
    eligo_options_free(options);
    if (ok)
        cli_say("loaded %s in %.1f s", model->name, el_now() - start);
    el_lock_take(&roster->lock);
    model->decider = decider;
    model->state = ok ? SV_LOADED : SV_UNLOADED;
    if (ok) {
        model->loads++;
        model->users = model->waiters;
        model->waiters = 0;
    }
    return ok;
}

static void end_change(sv_roster *roster)
{
    roster->changing = false;
    el_lock_notify(&roster->lock);
}

/* ---- Using a model ---- */

bool sv_roster_take(sv_roster *roster, sv_model *model, el_stop stop, el_error *err)
{
    bool ok = true;
    el_lock_take(&roster->lock);
    const uint64_t loads = model->loads;
    model->waiters++;
    while (ok && model->loads == loads && (model->state != SV_LOADED || model->leaving)) {
        if (roster->changing) {
            el_lock_wait_for(&roster->lock, SECONDS_BETWEEN_CHECKS);
            ok = model->loads != loads || !el_stopped(stop) || el_fail_stopped(err);
            continue;
        }
        roster->changing = true;
        ok = (make_room(roster, model, stop) || el_fail_stopped(err)) && load(roster, model, err);
        end_change(roster);
    }
    if (model->loads == loads) {
        model->waiters--;
        model->users += ok;
    }
    el_lock_drop(&roster->lock);
    return ok;
}

bool sv_roster_take_if_loaded(sv_roster *roster, sv_model *model)
{
    el_lock_take(&roster->lock);
    const bool there = model->state == SV_LOADED && !model->leaving;
    model->users += there;
    model->wanted |= !there;
    el_lock_drop(&roster->lock);
    return there;
}

void sv_roster_load_wanted(sv_roster *roster, el_stop stop)
{
    el_error err;
    EACH (m, roster) {
        el_lock_take(&roster->lock);
        const bool wanted =
            m->wanted && (m->tried == 0 || el_now() > m->tried + SECONDS_BETWEEN_TRIES);
        m->wanted &= !wanted;
        el_lock_drop(&roster->lock);
        if (!wanted)
            continue;
        if (sv_roster_check_fit(roster, m, &err) && sv_roster_take(roster, m, stop, &err)) {
            sv_roster_give_back(roster, m);
        } else {
            cli_say("chats are routed without %s: %s", m->name, err.message);
            m->tried = el_now();
        }
    }
}

void sv_roster_give_back(sv_roster *roster, sv_model *model)
{
    el_lock_take(&roster->lock);
    model->last_used = el_now();
    if (!--model->users && roster->changing)
        el_lock_notify(&roster->lock);
    el_lock_drop(&roster->lock);
}

sv_model_state sv_roster_state(sv_roster *roster, const sv_model *model)
{
    el_lock_take(&roster->lock);
    const sv_model_state state = model->state;
    el_lock_drop(&roster->lock);
    return state;
}

void sv_roster_unload_idle(sv_roster *roster)
{
    const double seconds = (double)roster->settings->idle_seconds;
    el_lock_take(&roster->lock);
    EACH (m, roster) {
        if (seconds == 0 || roster->changing || m->state != SV_LOADED || m->users || m->waiters ||
            el_now() < m->last_used + seconds)
            continue;
        roster->changing = true;
        unload(roster, m, "which was idle");
        end_change(roster);
    }
    el_lock_drop(&roster->lock);
}
