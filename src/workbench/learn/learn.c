#include "workbench/learn/learn.h"

#include <math.h>

#include "base/file.h"
#include "base/store.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "workbench/finished.h"
#include "workbench/outage.h"

/* Cases that go through the base together. One with media takes long enough alone. */
enum { CHUNK = 64 };

typedef struct {
    ln_outcome *outcome;
    const ln_syllabus *syllabus;
    const wb_observer *observer;
    size_t question_count;
    el_features *features; /* [cases, questions]; zeroed for a case that was not read */
    size_t failures;
    el_error first_failure;
    uint64_t seed, fits;
    el_arena arena;
} learner;

/* ---- Features ---- */

typedef struct {
    size_t indices[CHUNK], count;
    ev_task tasks[CHUNK];
    eligo_request *requests[CHUNK];
    eligo_result *results[CHUNK];
} chunk;

static bool has_label(const learner *l, size_t index)
{
    for (size_t q = 0; q < l->question_count; q++)
        if (l->syllabus->labels[index * l->question_count + q].target)
            return true;
    return false;
}

static bool add_case(chunk *c, const learner *l, size_t index, el_error *err)
{
    const size_t place = c->count++;
    eligo_error *error = NULL;
    c->indices[place] = index;
    c->requests[place] = NULL;
    c->results[place] = NULL;
    return ev_task_of(&c->tasks[place], l->syllabus->suite, index, err) &&
           el_check(eligo_request_derive_for(&c->requests[place], c->tasks[place].request.request,
                                             l->syllabus->questions, &error),
                    &error, err);
}

static bool take_result(learner *l, const chunk *c, size_t place, el_error *err)
{
    ln_outcome *o = l->outcome;
    const eligo_error *error = eligo_result_error(c->results[place]);
    if (error && wb_outcome_of(eligo_error_status(error), &o->base.description) != WB_SETTLED)
        return el_fail_as(err, error);
    if (error) {
        if (!l->failures++)
            el_error_set(&l->first_failure, eligo_error_status(error), "\"%.*s\": %s",
                         EL_SHOW(c->tasks[place].result.id), eligo_error_message(error));
        return true;
    }
    o->learned.inputs[o->learned.input_count++] = c->tasks[place].input;
    return ln_copy_features(l->features + c->indices[place] * l->question_count, l->question_count,
                            c->results[place], &o->base, &l->arena, err);
}

/* Empties the chunk, even if it is not `ok` to run it. */
static bool run_chunk(learner *l, chunk *c, bool ok, el_error *err)
{
    if (ok)
        eligo_run_features(l->outcome->base.model, c->requests, c->count, c->results);
    for (size_t i = 0; i < c->count; i++) {
        ok = ok && take_result(l, c, i, err);
        eligo_result_free(c->results[i]);
        eligo_request_free(c->requests[i]);
        ev_task_free(&c->tasks[i]);
    }
    c->count = 0;
    return ok && wb_go_on(l->observer, err);
}

static bool read_features(learner *l, el_error *err)
{
    el_learned *learned = &l->outcome->learned;
    const size_t count = l->syllabus->cases.count;
    const size_t size = l->outcome->base.is_encoder ? CHUNK : CHUNK / 8;
    chunk *c = el_arena_new(&l->arena, 1, sizeof *c);
    l->features = el_arena_new(&l->arena, count, l->question_count * sizeof *l->features);
    learned->inputs = el_arena_new(&learned->arena, count, sizeof *learned->inputs);
    if (!c || !l->features || !learned->inputs)
        return el_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        wb_progress(l->observer, i - c->count, (double)(i - c->count) / (double)count);
        const bool ok = !has_label(l, i) || add_case(c, l, i, err);
        const bool has_media =
            ok && c->count && eligo_request_medium_count(c->requests[c->count - 1]);
        if ((!ok || has_media || c->count == size || i + 1 == count) && !run_chunk(l, c, ok, err))
            return false;
    }
    l->outcome->cases = learned->input_count;
    el_learned_sort_inputs(learned);
    return true;
}

/* ---- Heads ---- */

/* Sets the lesson's examples, and the number of their groups. */
static bool gather(ln_lesson *lesson, size_t *groups, learner *l, size_t question, el_error *err)
{
    const ev_run *run = &l->syllabus->cases;
    ln_example *examples = el_arena_new(&l->arena, run->count, sizeof *examples);
    bool *seen = el_arena_new(&l->arena, run->count, sizeof *seen);
    if (!examples || !seen)
        return el_fail_memory(err);
    for (size_t i = 0; i < run->count; i++) {
        const size_t place = i * l->question_count + question, sample = run->cases[i].sample_number;
        const ln_label *label = &l->syllabus->labels[place];
        if (!label->target || !l->features[place].state)
            continue;
        examples[lesson->count++] = (ln_example){.features = l->features[place],
                                                 .target = label->target,
                                                 .accepted = label->accepted,
                                                 .group = sample};
        *groups += !seen[sample];
        seen[sample] = true;
    }
    lesson->examples = examples;
    return true;
}

static bool learn_question(learner *l, size_t question, el_error *err)
{
    ln_outcome *o = l->outcome;
    ln_score *score = &o->scores[question];
    const el_question_ref q = el_question_at(l->syllabus->questions, question);
    ln_lesson lesson = {.option_count = q.option_count,
                        .width = o->base.width,
                        .is_ordered = q.type == ELIGO_SCORE,
                        .favours_unlabelled = true,
                        .seed = l->seed};
    if (!gather(&lesson, &score->independent_labels, l, question, err))
        return false;
    if (score->independent_labels < LN_MIN_LABELS)
        return el_fail(
            err, ELIGO_ERR_REQUEST,
            "%s reads too few of the cases that label \"%.*s\"; the first that fails is %s%s",
            o->base.description.name, EL_SHOW(q.id), l->first_failure.message,
            o->base.is_encoder ? "; -m names another base, as photos and clips need" : "");
    if (!ln_describe_options(&lesson.descriptions, &o->base, &q, err) ||
        !ln_fit_head(&o->learned.heads[question], &score->fit, &lesson, o->base.pool, &l->fits,
                     l->observer, err))
        return false;
    ln_score_start(score, &lesson, q.type);
    const double independent = (double)score->independent_labels;
    score->after = score->fit.right / (double)lesson.count;
    score->interval = ev_wilson(score->after * independent, independent);
    score->level_error_after =
        lesson.is_ordered ? score->fit.level_error / (double)lesson.count : NAN;
    ln_warn_about_head(score, &lesson, &q, l->observer);
    return true;
}

bool ln_learn(ln_outcome *o, const ln_syllabus *syllabus, ln_base_settings base, uint64_t seed,
              el_error *err)
{
    const double start = el_now();
    learner l = {.outcome = o,
                 .syllabus = syllabus,
                 .observer = &syllabus->suite->observer,
                 .question_count = eligo_questions_count(syllabus->questions),
                 .seed = seed};
    *o = (ln_outcome){.scores = el_new(l.question_count, sizeof *o->scores)};
    bool ok = (o->scores || el_fail_memory(err)) && ln_base_open(&o->base, base, err) &&
              ln_begin_learned(&o->learned, &o->base, syllabus->questions, err) &&
              read_features(&l, err);
    wb_begin(l.observer, "fits");
    for (size_t q = 0; ok && q < l.question_count; q++)
        ok = learn_question(&l, q, err);
    if (ok && l.failures)
        wb_notice(l.observer,
                  "%zu labelled cases are left out, since %s cannot read them, such as %s",
                  l.failures, o->base.description.name, l.first_failure.message);
    o->seconds = el_now() - start;
    el_arena_free(&l.arena);
    return ok;
}

void ln_outcome_free(ln_outcome *o)
{
    el_learned_free(&o->learned);
    ln_base_close(&o->base);
    free(o->scores);
}

/* ---- The file ---- */

bool ln_check_output(const char *path, el_error *err)
{
    if (!el_path_has_ending(path, EL_LEARNED_ENDING))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s: end the name in " EL_LEARNED_ENDING ", by which -m knows such a file",
                       path);
    return el_check_writable(path, err);
}

bool ln_save(const char *path, const el_learned *learned, el_error *err)
{
    el_buffer bytes = {0};
    el_arena arena = {0};
    const bool ok = el_put_learned(&bytes, learned, err) &&
                    el_replace_text(wb_target_of(path, &arena), el_buffer_str(&bytes), err);
    el_arena_free(&arena);
    el_buffer_free(&bytes);
    return ok;
}
