#include "workbench/agree/teaching.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "protocol/questions.h"
#include "protocol/reply.h"
#include "workbench/agree/student.h"

enum {
    MAX_POOL = 25000, /* rows whose features are held, to choose examples from */
    MIN_POOL = 2000,
    POOL_BYTES = 128 << 20,
    GAUGE_EVERY = 5, /* such rows of the pool are never chosen, so they stand for all others */
    MIN_EXAMPLES = 20,
    MAX_ROUNDS = 10,
    ROUNDS_TO_PROVE_USEFUL = 2
};

enum { POOL_DRAW, FIRST_DRAW, CERTIFYING_DRAW, FOLDS_DRAW };

/* A row of the pool. */
typedef struct {
    size_t index;
    double key; /* to sort by, least first */
} rank;

typedef struct {
    ag_survey *survey;
    el_learned *student;
    ln_base *base;
    ag_promise promise;
    uint64_t seed, rows, examples;
    size_t first_size, round_size, sample_size;
    ag_pick *pool, *chosen;
    size_t pool_size;
    ag_opinion *opinions; /* by row of the pool; a confidence below 0 if the teacher answers it */
    rank *ranks;
    double *probabilities;
    const float *const **descriptions;
    el_error *err;
    el_arena arena;
} teaching;

static size_t within(uint64_t value, size_t min, size_t max)
{
    return value < max ? el_max((size_t)value, min) : max;
}

static int by_key(const void *a, const void *b)
{
    const rank *x = a, *y = b;
    if (x->key != y->key)
        return x->key < y->key ? -1 : 1;
    return (x->index > y->index) - (x->index < y->index);
}

static int by_number(const void *a, const void *b)
{
    const uint64_t x = ((const ag_pick *)a)->number, y = ((const ag_pick *)b)->number;
    return (x > y) - (x < y);
}

static bool is_open(const ag_row *row)
{
    return row && row->features && !row->is_example;
}

/* ---- Rounds ---- */

/* Shows the teacher the `size` different rows with the least keys, and fits the student. */
static bool run_round(teaching *t, size_t size)
{
    size_t count = 0;
    qsort(t->ranks, t->pool_size, sizeof *t->ranks, by_key);
    for (const rank *r = t->ranks; r < t->ranks + t->pool_size && count < size; r++) {
        const ag_pick *pick = &t->pool[r->index];
        if (r->index % GAUGE_EVERY == 0 || !is_open(pick->row) || pick->row->teacher_failed)
            continue;
        pick->row->is_example = true;
        pick->row->is_picked = t->examples > 0;
        t->chosen[count++] = *pick;
    }
    qsort(t->chosen, count, sizeof *t->chosen, by_number);
    if (!ag_visit(t->survey, t->chosen, count, true, t->err))
        return false;
    t->examples = 0;
    for (size_t i = 0; i < t->survey->notebook->count; i++) {
        ag_row *row = t->survey->notebook->rows[i];
        row->is_example &= row->answer.count > 0;
        t->examples += row->is_example;
    }
    return t->examples < MIN_EXAMPLES ||
           ag_fit_student(t->student, t->survey->notebook, t->base, t->descriptions,
                          el_random(t->seed, FOLDS_DRAW), t->survey->observer, t->err);
}

/* How many of the table's rows one of the pool stands for. */
static double weight_of(const teaching *t, size_t index)
{
    const size_t gauges = el_div_up(t->pool_size, GAUGE_EVERY);
    return index % GAUGE_EVERY ? 1 : (double)(t->rows - (t->pool_size - gauges)) / (double)gauges;
}

/* The rows that the student would answer if it were frozen now, going by its own probabilities. It
 * steers the rounds, and no promise rests on it. */
static double estimate_accepted(teaching *t)
{
    double budget = ag_loss_budget(t->promise, t->sample_size) * (double)t->rows, accepted = 0;
    for (size_t i = 0; i < t->pool_size; i++) {
        const ag_row *row = t->pool[i].row;
        t->opinions[i] = is_open(row) ? ag_opinion_of(t->probabilities, t->student, row->features)
                                      : (ag_opinion){.confidence = -1};
        t->ranks[i] = (rank){.index = i, .key = -t->opinions[i].confidence};
    }
    qsort(t->ranks, t->pool_size, sizeof *t->ranks, by_key);
    for (const rank *r = t->ranks; r < t->ranks + t->pool_size && r->key < 0; r++) {
        budget -= weight_of(t, r->index) * (1 - t->opinions[r->index].confidence);
        if (budget < 0)
            break;
        accepted += weight_of(t, r->index);
    }
    return accepted;
}

/* Even a student that guesses may answer a few times the share that can be lost. */
static bool is_useful(const teaching *t, double accepted_share)
{
    const double budget = ag_loss_budget(t->promise, t->sample_size);
    return accepted_share >= fmin(fmax(0.15, 3 * budget), 0.5);
}

static void give_up(const teaching *t, const char *reason)
{
    wb_notice(t->survey->observer, "a student cannot help, so the teacher answers every row: %s",
              reason);
}

static void give_up_on_share(const teaching *t, double accepted_share)
{
    el_error reason;
    el_error_set(&reason, ELIGO_OK,
                 "after %" PRIu64 " examples, %s follows it well enough on only about %s%% of the "
                 "rows; --student names a base that may read them better",
                 t->examples, t->base->description.name, el_decimals(100 * accepted_share, 0).text);
    give_up(t, reason.message);
}

static bool improve(bool *helps, teaching *t)
{
    double accepted = estimate_accepted(t);
    for (size_t round = 1; round <= MAX_ROUNDS; round++) {
        const double before = accepted;
        for (size_t i = 0; i < t->pool_size; i++)
            t->ranks[i] = (rank){.index = i, .key = t->opinions[i].margin};
        if (!run_round(t, t->round_size))
            return false;
        accepted = estimate_accepted(t);
        *helps = is_useful(t, accepted / (double)t->rows);
        if (*helps ? accepted <= before : round >= ROUNDS_TO_PROVE_USEFUL)
            break;
    }
    if (!*helps)
        give_up_on_share(t, accepted / (double)t->rows);
    return true;
}

/* ---- The certificate ---- */

static bool differs(const teaching *t, const ag_row *row, const el_question_ref *q)
{
    return !row->answer.count || el_winner(row->answer.probabilities[q->index], q->option_count) !=
                                     el_winner(t->probabilities + q->first_option, q->option_count);
}

static ag_point point_of(const teaching *t, const ag_row *row)
{
    ag_point point = {.confidence = -1};
    if (!is_open(row))
        return point;
    point.confidence = ag_opinion_of(t->probabilities, t->student, row->features).confidence;
    for (size_t i = 0; i < eligo_questions_count(t->student->questions); i++) {
        const el_question_ref q = el_question_at(t->student->questions, i);
        point.differs |= differs(t, row, &q);
    }
    return point;
}

/* A student that never gives a rare answer can still keep the promise. */
static void warn_of_lost_answer(const teaching *t, const ag_pick *sample, const el_question_ref *q,
                                double threshold)
{
    enum { MIN_LOST = 5 };
    size_t given[EL_MAX_OPTIONS] = {0}, lost[EL_MAX_OPTIONS] = {0}, worst = SIZE_MAX;
    for (const ag_pick *pick = sample; pick < sample + t->sample_size; pick++) {
        if (!pick->row || !pick->row->answer.count)
            continue;
        const size_t k = el_winner(pick->row->answer.probabilities[q->index], q->option_count);
        given[k]++;
        lost[k] += point_of(t, pick->row).confidence > threshold && differs(t, pick->row, q);
    }
    for (size_t k = 0; k < q->option_count; k++)
        if (lost[k] >= MIN_LOST && 3 * lost[k] >= given[k] &&
            (worst == SIZE_MAX || lost[k] > lost[worst]))
            worst = k;
    if (worst != SIZE_MAX)
        wb_notice(t->survey->observer,
                  "the promise is for all rows together, and a rare answer can suffer: of %zu "
                  "sampled rows where the teacher gives \"%.*s\" the answer \"%.*s\", the student "
                  "gives another to %zu; a higher --agree keeps more of them",
                  given[worst], EL_SHOW(q->id), EL_SHOW(el_option_name(q, worst)), lost[worst]);
}

/* A row that makes no request is no part of the promise. */
static bool certify(ag_conclusion *c, teaching *t)
{
    ag_pick *sample = el_arena_new(&t->arena, t->sample_size, sizeof *sample);
    ag_point *points = el_arena_new(&t->arena, t->sample_size, sizeof *points);
    size_t count = 0;
    if (!sample || !points)
        return el_fail_memory(t->err);
    ag_draw(sample, t->sample_size, t->rows, el_random(t->seed, CERTIFYING_DRAW));
    if (!ag_visit(t->survey, sample, t->sample_size, true, t->err))
        return false;
    for (size_t i = 0; i < t->sample_size; i++)
        if (sample[i].row)
            points[count++] = point_of(t, sample[i].row);
    const ag_certificate certificate = ag_certify(t->promise, points, count);
    const double share = count ? (double)certificate.accepted / (double)count : 0;
    if (!is_useful(t, share)) {
        give_up_on_share(t, share);
        return true;
    }
    *c = (ag_conclusion){.helps = true, .examples = t->examples, .certificate = certificate};
    for (size_t i = 0; i < eligo_questions_count(t->student->questions); i++) {
        const el_question_ref q = el_question_at(t->student->questions, i);
        warn_of_lost_answer(t, sample, &q, certificate.threshold);
    }
    return true;
}

/* ---- The whole ---- */

static bool allocate(teaching *t)
{
    const eligo_questions *questions = t->student->questions;
    const size_t count = eligo_questions_count(questions);
    const size_t row_bytes =
        t->base->width * sizeof(float) * (t->base->is_encoder ? 1 : 1 + count) +
        count * sizeof(el_features);
    t->pool_size = within(t->rows, 1, within(POOL_BYTES / row_bytes, MIN_POOL, MAX_POOL));
    t->pool = el_arena_new(&t->arena, t->pool_size, sizeof *t->pool);
    t->chosen = el_arena_new(&t->arena, t->pool_size, sizeof *t->chosen);
    t->opinions = el_arena_new(&t->arena, t->pool_size, sizeof *t->opinions);
    t->ranks = el_arena_new(&t->arena, t->pool_size, sizeof *t->ranks);
    t->probabilities = el_arena_new(&t->arena, el_option_total(questions), sizeof(double));
    t->descriptions = el_arena_new(&t->arena, count, sizeof *t->descriptions);
    bool ok =
        (t->pool && t->chosen && t->opinions && t->ranks && t->probabilities && t->descriptions) ||
        el_fail_memory(t->err);
    for (size_t i = 0; ok && i < count; i++) {
        const el_question_ref q = el_question_at(questions, i);
        ok = ln_describe_options(&t->descriptions[i], t->base, &q, t->err);
    }
    return ok;
}

/* Says so if the pool has too few different rows that the base can read. */
static bool is_varied(const teaching *t)
{
    const ag_notebook *n = t->survey->notebook;
    size_t readable = 0, unreadable = 0;
    el_error reason;
    for (size_t i = 0; i < n->count; i++) {
        readable += n->rows[i]->features != NULL;
        unreadable += n->rows[i]->base_failed;
    }
    if (readable >= 2 * t->first_size && readable > unreadable)
        return true;
    if (unreadable >= readable && unreadable)
        el_error_set(&reason, ELIGO_OK,
                     "%s cannot read most of them (%s); --student names another base",
                     t->base->description.name, t->survey->base_failure.message);
    else
        el_error_set(&reason, ELIGO_OK,
                     "%zu sampled rows hold only %zu different requests, and it answers each once",
                     t->pool_size, readable);
    give_up(t, reason.message);
    return false;
}

static bool teach(ag_conclusion *c, teaching *t)
{
    bool helps = false;
    if (!allocate(t))
        return false;
    ag_draw(t->pool, t->pool_size, t->rows, el_random(t->seed, POOL_DRAW));
    if (!ag_visit(t->survey, t->pool, t->pool_size, false, t->err))
        return false;
    if (!is_varied(t))
        return true;
    for (size_t i = 0; i < t->pool_size; i++)
        t->ranks[i] =
            (rank){.index = i, .key = (double)el_random(el_random(t->seed, FIRST_DRAW), i)};
    if (!run_round(t, t->first_size))
        return false;
    if (t->examples < MIN_EXAMPLES) {
        give_up(t, "the teacher failed on nearly all the sampled rows");
        return true;
    }
    return improve(&helps, t) && (!helps || certify(c, t));
}

bool ag_teach(ag_conclusion *c, el_learned *student, ag_survey *survey, ln_base *base,
              ag_promise promise, uint64_t seed, el_error *err)
{
    teaching t = {.survey = survey,
                  .student = student,
                  .base = base,
                  .promise = promise,
                  .seed = seed,
                  .err = err};
    *c = (ag_conclusion){0};
    if (!ag_count_rows(&t.rows, survey, err))
        return false;
    t.first_size = within(t.rows / 25, 100, 1000);
    t.round_size = within(t.rows / 45, 25, 1500);
    t.sample_size = ag_sample_size(promise, t.rows);
    if (t.rows < 2 * (t.first_size + t.sample_size)) {
        el_error reason;
        el_error_set(&reason, ELIGO_OK,
                     "teaching one and proving that share would take over half of the %" PRIu64
                     " rows",
                     t.rows);
        give_up(&t, reason.message);
        return true;
    }
    const bool ok = teach(c, &t);
    el_arena_free(&t.arena);
    return ok;
}
