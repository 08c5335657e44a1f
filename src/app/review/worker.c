#include "app/review/worker.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/terminal/output.h"
#include "base/store.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "workbench/learn/learn.h"

static const double SECONDS_BETWEEN_LOOKS = 2, SECONDS_AFTER_A_FAULT = 5;

/* ---- What the page sees ---- */

void rv_notice(void *worker, const char *message)
{
    rv_worker *w = worker;
    bool is_new = true;
    el_lock_take(&w->lock);
    for (size_t i = 0; i < w->notice_count; i++)
        is_new &= strcmp(w->notices[i], message) != 0;
    char *copy = is_new ? el_copy(el_str_of(message)) : NULL;
    if (copy && w->notice_count == RV_MAX_NOTICES) {
        free(*w->notices);
        memmove(w->notices, w->notices + 1, --w->notice_count * sizeof copy);
    }
    if (copy)
        w->notices[w->notice_count++] = copy;
    el_lock_drop(&w->lock);
    if (is_new)
        cli_say("%s", message);
}

static void set_activity(rv_worker *w, const char *what, double share)
{
    el_lock_take(&w->lock);
    if (share >= 0)
        snprintf(w->activity, sizeof w->activity, "%.200s: %.0f%%", what, floor(100 * share));
    else
        snprintf(w->activity, sizeof w->activity, "%.200s", what);
    el_lock_drop(&w->lock);
}

static bool is_stopping(void *worker)
{
    rv_worker *w = worker;
    el_lock_take(&w->lock);
    const bool stops = w->is_stopping;
    el_lock_drop(&w->lock);
    return stops;
}

static void on_progress(void *worker, uint64_t done, double share)
{
    rv_worker *w = worker;
    (void)done;
    set_activity(w, w->noun, share);
}

static int on_download(void *worker, const char *model, uint64_t done, uint64_t total)
{
    el_error what;
    el_error_set(&what, ELIGO_OK, "Downloading %.100s (%.0f MB)", model, (double)total / 1e6);
    set_activity(worker, what.message, total ? (double)done / (double)total : -1);
    return is_stopping(worker);
}

static wb_observer observer_of(rv_worker *w, const char *activity)
{
    w->noun = activity;
    return (wb_observer){
        .notice = rv_notice, .progress = on_progress, .is_stopped = is_stopping, .context = w};
}

void rv_put_worker(el_buffer *out, rv_worker *w)
{
    el_lock_take(&w->lock);
    el_put_member_flag(out, "busy", w->new_input || w->new_base);
    el_put_member_text(out, "activity", w->activity);
    el_put_member_text(out, "fault", w->fault.status ? w->fault.message : "");
    el_put_member_text(out, "job_fault", w->job_fault.status ? w->job_fault.message : "");
    el_put(out, ",\"notices\":[");
    for (size_t i = 0; i < w->notice_count; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, el_str_of(w->notices[i]));
    }
    el_put(out, "]");
    el_lock_drop(&w->lock);
}

/* ---- Deciders ---- */

static bool open_named(eligo_decider **decider, rv_worker *w, const char *name, el_error *err)
{
    eligo_error *error = NULL;
    set_activity(w, "Loading the model", -1);
    const bool ok = el_check(eligo_decider_open_on(decider, w->runtime, w->session->hub, name,
                                                   w->session->options, &error),
                             &error, err);
    set_activity(w, "", -1);
    return ok;
}

static void close_decider(rv_worker *w)
{
    eligo_decider_close(w->decider);
    w->decider = NULL;
}

/* Heads are opened from a file, which is not needed afterwards. */
static bool open_decider(eligo_decider **decider, const pj_version *v, void *worker, el_error *err)
{
    rv_worker *w = worker;
    el_arena arena = {0};
    const char *path = el_arena_format(&arena, "%s/heads" EL_LEARNED_ENDING, w->folder);
    bool ok = path || el_fail_memory(err);
    if (w->basis != v->basis)
        close_decider(w);
    if (ok && !w->decider && v->recipe.heads.size) {
        ok = el_make_private_folder(w->folder, err) &&
             el_replace_text(path, v->recipe.heads, err) && open_named(&w->decider, w, path, err);
        el_remove(path, &(el_error){0});
    } else if (ok && !w->decider) {
        ok = open_named(&w->decider, w, v->recipe.model, err);
    }
    el_arena_free(&arena);
    w->basis = v->basis;
    *decider = w->decider;
    return ok;
}

/* ---- Jobs ---- */

static bool take_in(uint64_t *added, rv_worker *w, const char *path, el_error *err)
{
    const wb_observer observer = observer_of(w, "Reading the rows");
    const double start = el_now();
    pj_version v;
    const bool ok = pj_load_version(&v, w->database, PJ_CURRENT, err) &&
                    (!(path || v.input.path) ||
                     pj_take_in(added, w->database, path ? path : v.input.path,
                                path ? (tb_reading){0} : v.input.reading, &observer, err));
    pj_version_free(&v);
    set_activity(w, "", -1);
    w->next_look = el_now() + fmax(SECONDS_BETWEEN_LOOKS, 10 * (el_now() - start));
    return ok;
}

static bool add_learned(const rv_worker *w, const ln_outcome *o, const pj_version *from,
                        const char *base, el_error *err)
{
    el_buffer heads = {0}, note = {0};
    pj_recipe recipe = from->recipe;
    int64_t id;
    el_putf(&note, "Learned from %zu labelled rows", o->cases);
    bool ok = el_put_learned(&heads, &o->learned, err) && el_buffer_ok(&note, err);
    recipe.note = note.data;
    recipe.model = base;
    recipe.heads = el_buffer_str(&heads);
    recipe.calibration = NULL;
    recipe.unsure = isnan(recipe.act) ? NAN : recipe.unsure;
    ok = ok && pj_add_version(&id, w->database, &recipe, err);
    el_buffer_free(&note);
    el_buffer_free(&heads);
    return ok;
}

static bool learn(rv_worker *w, const char *base, el_error *err)
{
    const ev_suite_settings settings = {.path = pj_path(w->database), .is_for_learning = true};
    ev_suite suite = {0};
    ln_syllabus syllabus = {0};
    ln_outcome outcome = {0};
    eligo_decider *decider = NULL;
    close_decider(w); /* two models may not fit */
    bool ok = ev_suite_open(&suite, &settings, observer_of(w, "Learning"), err) &&
              ln_syllabus_of(&syllabus, &suite, err) && open_named(&decider, w, base, err);
    const ln_base_settings opened = {
        .decider = decider, .name = base, .options = w->session->options};
    ok = ok && ln_learn(&outcome, &syllabus, opened, 1, err) &&
         add_learned(w, &outcome, suite.project_version, base, err);
    ln_outcome_free(&outcome);
    eligo_decider_close(decider);
    ln_syllabus_free(&syllabus);
    ev_suite_close(&suite);
    set_activity(w, "", -1);
    return ok;
}

/* Returns whether there was one. */
static bool do_job(rv_worker *w)
{
    el_error err = {0};
    el_lock_take(&w->lock);
    char *input = w->new_input, *base = w->new_base;
    el_lock_drop(&w->lock);
    if (!input && !base)
        return false;
    const bool ok = input ? take_in(&(uint64_t){0}, w, input, &err) : learn(w, base, &err);
    el_lock_take(&w->lock);
    w->job_fault = ok ? (el_error){0} : err;
    w->new_input = w->new_base = NULL;
    el_lock_drop(&w->lock);
    free(input);
    free(base);
    return true;
}

static bool queue_job(rv_worker *w, char **place, const char *text, el_error *err)
{
    el_lock_take(&w->lock);
    bool ok =
        (!w->new_input && !w->new_base) ||
        el_fail(err, ELIGO_ERR_REQUEST, "it is still reading rows or learning; wait for that");
    if (ok) {
        *place = el_copy(el_str_of(text));
        ok = *place || el_fail_memory(err);
        w->job_fault.status = ELIGO_OK;
    }
    el_lock_drop(&w->lock);
    rv_wake(w);
    return ok;
}

bool rv_take_in(rv_worker *w, const char *path, el_error *err)
{
    return queue_job(w, &w->new_input, path, err);
}

bool rv_learn(rv_worker *w, const char *base, el_error *err)
{
    return queue_job(w, &w->new_base, base, err);
}

/* ---- Answering ---- */

typedef struct {
    pj_version version;
    pj_answering answering;
    size_t chunk; /* rows that take about a second */
} course;

/* *count is 0 if that version has nothing left, or there is none. */
static bool advance(size_t *count, course *c, rv_worker *w, int64_t which, el_error *err)
{
    const wb_observer observer = observer_of(w, "");
    const int64_t before = c->version.id;
    const double start = el_now();
    *count = 0;
    pj_version_free(&c->version);
    if (!pj_load_version(&c->version, w->database, which, err)) {
        pj_version_free(&c->version);
        return false;
    }
    if (c->version.id != before)
        c->chunk = 1;
    c->answering = (pj_answering){.database = w->database,
                                  .version = &c->version,
                                  .open = open_decider,
                                  .observer = &observer,
                                  .labelled_only = which == PJ_TRIAL,
                                  .cursor = c->version.id == before ? c->answering.cursor : 0};
    const bool ok = !c->version.id || pj_answer_some(count, &c->answering, c->chunk, err);
    c->answering.observer = NULL;
    if (*count == c->chunk && el_now() < start + 0.5)
        c->chunk = el_min(2 * c->chunk, PJ_MAX_CHUNK);
    else if (el_now() > start + 2)
        c->chunk = el_max(c->chunk / 2, 1);
    return ok;
}

/* A trial comes first, since a person waits for it. One that cannot run holds nothing up. */
static void work(void *worker)
{
    rv_worker *w = worker;
    course trial = {0}, current = {0};
    double trial_resumes = 0;
    el_error trial_fault = {0};
    while (!is_stopping(w)) {
        el_error err;
        size_t count = 0;
        uint64_t added = 0;
        const bool had_job = do_job(w);
        if (el_now() > w->next_look && !take_in(&added, w, NULL, &err) && !is_stopping(w))
            rv_notice(w, err.message);
        if (added || had_job)
            current.answering.cursor = 0;
        if (el_now() >= trial_resumes) {
            const bool works = advance(&count, &trial, w, PJ_TRIAL, &trial_fault);
            trial_fault.status = works ? ELIGO_OK : trial_fault.status;
            trial_resumes = works ? 0 : el_now() + SECONDS_AFTER_A_FAULT;
        }
        const bool ok = count || advance(&count, &current, w, PJ_CURRENT, &err);
        el_lock_take(&w->lock);
        w->fault = ok ? trial_fault : err;
        if (!count && !w->has_news && !w->is_stopping)
            el_lock_wait_for(&w->lock, ok ? SECONDS_BETWEEN_LOOKS : SECONDS_AFTER_A_FAULT);
        if (w->has_news)
            trial_resumes = 0;
        w->has_news = false;
        el_lock_drop(&w->lock);
    }
    pj_version_free(&trial.version);
    pj_version_free(&current.version);
    close_decider(w);
}

void rv_wake(rv_worker *w)
{
    el_lock_take(&w->lock);
    w->has_news = true;
    el_lock_notify(&w->lock);
    el_lock_drop(&w->lock);
}

bool rv_start_worker(rv_worker *w, el_error *err)
{
    eligo_error *error = NULL;
    eligo_hub_on_progress(w->session->hub, on_download, w);
    eligo_hub_on_notice(w->session->hub, rv_notice, w);
    return el_check(eligo_runtime_open(&w->runtime, w->session->options, &error), &error, err) &&
           el_thread_start(&w->thread, work, w, err);
}

void rv_stop_worker(rv_worker *w)
{
    el_lock_take(&w->lock);
    w->is_stopping = true;
    el_lock_notify(&w->lock);
    el_lock_drop(&w->lock);
    el_thread_join(&w->thread);
    eligo_runtime_close(w->runtime);
    while (w->notice_count)
        free(w->notices[--w->notice_count]);
    free(w->new_input);
    free(w->new_base);
}
