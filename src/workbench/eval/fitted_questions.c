#include "workbench/eval/fitted_questions.h"

#include "base/map.h"

/* These are false when out of memory. */
static bool add_labelled(ev_fitted_questions *f, el_map *known, const ev_case *c)
{
    for (const ev_answer *a = c->answers; a < c->answers + c->count; a++) {
        if (!a->p || !a->wording.size || !ev_is_labelled(a))
            continue;
        const size_t index = el_map_add(known, a->wording, f->count);
        if (index == SIZE_MAX ||
            !el_reserve(&f->questions, &f->capacity, f->count + 1, sizeof(ev_answer *)))
            return false;
        if (index == f->count)
            f->questions[f->count++] = a;
    }
    return true;
}

static bool add_set(ev_fitted_questions *f, el_map *known, el_str wording)
{
    const size_t index = el_map_add(known, wording, f->set_count);
    if (index == SIZE_MAX ||
        !el_reserve(&f->sets, &f->set_capacity, f->set_count + 1, sizeof *f->sets))
        return false;
    if (index == f->set_count)
        f->sets[f->set_count++] = wording;
    return true;
}

/* The case's first question that has a label in no case, or NULL. */
static const ev_answer *find_never_labelled(const el_map *labelled, const ev_case *c)
{
    for (const ev_answer *a = c->answers; a < c->answers + c->count; a++)
        if (el_map_get(labelled, a->wording) == SIZE_MAX)
            return a;
    return NULL;
}

static bool is_partly_labelled(const ev_case *c)
{
    for (const ev_answer *a = c->answers; a < c->answers + c->count; a++)
        if (!ev_is_labelled(a))
            return true;
    return false;
}

static void warn(const ev_fitted_questions *f, const ev_answer *never_labelled, size_t partly,
                 bool has_threshold, const wb_observer *observer)
{
    if (!f->count) {
        wb_notice(observer, "these results do not record their questions, so the calibration will "
                            "be applied to any; run `eligo eval` again to bind it to these");
        return;
    }
    if (never_labelled)
        wb_notice(observer, "the question \"%.*s\" has no labels, so it stays uncalibrated%s",
                  EL_SHOW(never_labelled->id),
                  has_threshold ? ", and a request that asks it gets no \"act\"; label it, or "
                                  "leave it out and run `eligo eval` again"
                                : "");
    if (has_threshold && partly)
        wb_notice(observer,
                  "%zu cases lack a label for some question; the error rate counts only the "
                  "answers that have one",
                  partly);
    if (has_threshold && f->set_count > 1)
        wb_notice(observer,
                  "the cases ask %zu different sets of questions; the error rate holds for their "
                  "mix, and not for each",
                  f->set_count);
}

bool ev_find_fitted_questions(ev_fitted_questions *f, const ev_run *run, bool has_threshold,
                              const wb_observer *observer, el_error *err)
{
    el_map labelled = {0}, sets = {0};
    const ev_answer *never_labelled = NULL;
    size_t partly = 0;
    bool ok = true;
    *f = (ev_fitted_questions){0};
    for (size_t i = 0; ok && i < run->count; i++)
        ok = add_labelled(f, &labelled, &run->cases[i]);
    for (size_t i = 0; ok && i < run->count; i++) {
        const ev_case *c = &run->cases[i];
        if (c->error.size || !c->questions.size || !ev_is_scored(c))
            continue;
        const ev_answer *lacking = find_never_labelled(&labelled, c);
        if (lacking) {
            never_labelled = lacking;
            continue;
        }
        partly += is_partly_labelled(c);
        ok = add_set(f, &sets, c->questions);
    }
    if (ok)
        warn(f, never_labelled, partly, has_threshold, observer);
    el_map_free(&sets);
    el_map_free(&labelled);
    return ok || el_fail_memory(err);
}

void ev_fitted_questions_free(ev_fitted_questions *f)
{
    free(f->questions);
    free(f->sets);
}
