#include "workbench/eval/details.h"

#include <assert.h>

enum { MAX_MISTAKES = 200, MAX_FAILURES = 200, MAX_RISKS = 200 };

typedef struct {
    const ev_case *owner;
    const ev_answer *answer;
    uint64_t question_hash; /* equal for answers to one question with one set of options */
    size_t index;
} item;

static uint64_t hash_question(const ev_answer *a)
{
    uint64_t question_hash = el_hash(EL_HASH_START, a->id.data, a->id.size);
    for (size_t i = 0; i < a->count; i++) /* a sum, so the options' order does not matter */
        question_hash += el_hash(EL_HASH_START + 1, a->options[i].data, a->options[i].size + 1) *
                             UINT64_C(0x9E3779B97F4A7C15) >>
                         8;
    return question_hash;
}

/* Sorts the labelled answers, or with `wrong` only the mistakes. The caller frees
 * the array. */
static item *sorted_items(size_t *count, const ev_run *run, bool wrong,
                          int (*order)(const void *, const void *))
{
    size_t capacity = 0;
    for (size_t i = 0; i < run->count; i++)
        capacity += run->cases[i].count;
    item *items = el_new(capacity, sizeof *items);
    *count = 0;
    for (size_t i = 0; items && i < run->count; i++) {
        const ev_case *c = &run->cases[i];
        for (const ev_answer *a = c->answers; a < c->answers + c->count; a++) {
            items[*count] =
                (item){.owner = c, .answer = a, .question_hash = hash_question(a), .index = *count};
            *count += ev_is_labelled(a) && (!wrong || (a->p && !ev_answer_is_right(a)));
        }
    }
    if (items)
        qsort(items, *count, sizeof *items, order);
    return items;
}

static int by_index(const item *a, const item *b)
{
    return (a->index > b->index) - (a->index < b->index);
}

/* ---- Confusion ---- */

static int by_question(const void *a, const void *b)
{
    const item *x = a, *y = b;
    const int order = el_str_compare(x->answer->id, y->answer->id);
    if (order)
        return order;
    if (x->question_hash != y->question_hash)
        return x->question_hash < y->question_hash ? -1 : 1;
    return by_index(x, y);
}

/* The index in `first` of a's option. The two may list their options in different orders. */
static size_t option_index(const ev_answer *first, const ev_answer *a, size_t option)
{
    size_t index = option % first->count;
    for (size_t tried = 0;
         tried < first->count && !el_str_equal(first->options[index], a->options[option]); tried++)
        index = (index + 1) % first->count;
    return index;
}

/* False when out of memory. */
static bool add_matrix(ev_report *report, const item *items, size_t count)
{
    const ev_answer *first = items->answer;
    const size_t n = first->count;
    size_t *counts = el_arena_new(&report->arena, n * n, sizeof *counts);
    ev_option_score *scores = el_arena_new(&report->arena, n, sizeof *scores);
    if (!counts || !scores)
        return false;
    for (const item *it = items; it < items + count; it++) {
        const size_t expected = option_index(first, it->answer, ev_expected_option(it->answer));
        scores[expected].labelled++;
        if (it->answer->p)
            counts[expected * n + option_index(first, it->answer, it->answer->pick)]++;
    }
    ev_matrix *matrix = &report->matrices[report->matrix_count++];
    *matrix = (ev_matrix){.question = first->id,
                          .type = first->type,
                          .options = first->options,
                          .option_count = n,
                          .counts = counts};
    ev_score_options(matrix, scores);
    return true;
}

bool ev_add_matrices(ev_report *report, el_error *err)
{
    size_t count, questions = 1;
    item *items = sorted_items(&count, report->run, false, by_question);
    if (!items)
        return el_fail_memory(err);
    for (size_t i = 1; i < count; i++)
        questions += items[i].question_hash != items[i - 1].question_hash;
    report->matrices = el_arena_new(&report->arena, questions, sizeof *report->matrices);
    bool ok = report->matrices != NULL;
    for (size_t start = 0, end = 1; ok && start < count; end++) {
        if (end < count && items[end].question_hash == items[start].question_hash)
            continue;
        if (end - start > 1)
            ok = add_matrix(report, items + start, end - start);
        start = end;
    }
    free(items);
    return ok || el_fail_memory(err);
}

/* ---- Mistakes and failures ---- */

static int most_confident_first(const void *a, const void *b)
{
    const item *x = a, *y = b;
    const double p = x->answer->p[x->answer->pick], q = y->answer->p[y->answer->pick];
    return p != q ? (p < q) - (p > q) : by_index(x, y);
}

static ev_mistake mistake_of(const item *it)
{
    const ev_answer *a = it->answer;
    return (ev_mistake){.case_id = it->owner->id,
                        .group = it->owner->group,
                        .state = it->owner->state,
                        .picture = it->owner->picture,
                        .question = a->id,
                        .answer = a->options[a->pick],
                        .expected = a->options[ev_expected_option(a)],
                        .probability = a->p[a->pick],
                        .forbidden = ev_has_label(a, a->pick, EV_FORBIDDEN),
                        .destructive = ev_has_label(a, a->pick, EV_DESTRUCTIVE)};
}

ev_mistake *ev_list_mistakes(size_t *count, const ev_run *run)
{
    item *items = sorted_items(count, run, true, most_confident_first);
    ev_mistake *mistakes = items ? el_new(*count, sizeof *mistakes) : NULL;
    for (size_t i = 0; mistakes && i < *count; i++)
        mistakes[i] = mistake_of(&items[i]);
    free(items);
    return mistakes;
}

bool ev_add_mistakes(ev_report *report, el_error *err)
{
    size_t count;
    ev_mistake *all = ev_list_mistakes(&count, report->run);
    report->mistakes = all ? el_arena_new(&report->arena, MAX_MISTAKES, sizeof *all) : NULL;
    if (report->mistakes) {
        report->mistake_count = el_min(count, MAX_MISTAKES);
        memcpy(report->mistakes, all, report->mistake_count * sizeof *all);
    }
    free(all);
    return report->mistakes || el_fail_memory(err);
}

bool ev_add_failures(ev_report *report, el_error *err)
{
    report->failures = el_arena_new(&report->arena, MAX_FAILURES, sizeof *report->failures);
    if (!report->failures)
        return el_fail_memory(err);
    for (size_t i = 0; i < report->run->count && report->failure_count < MAX_FAILURES; i++) {
        const ev_case *c = &report->run->cases[i];
        if (c->error.size)
            report->failures[report->failure_count++] =
                (ev_failure){.case_id = c->id, .error = c->error};
    }
    return true;
}

/* ---- Risk ---- */

static int most_confident_case_first(const void *a, const void *b)
{
    const double p = ev_top_probability(*(const ev_case *const *)a),
                 q = ev_top_probability(*(const ev_case *const *)b);
    return (p < q) - (p > q);
}

/* A point is due each time that the coverage has grown by 1 / MAX_RISKS, and at the last case that
 * did not fail. None parts cases of equal confidence, since no threshold could. */
bool ev_add_risk_curve(ev_report *report, el_error *err)
{
    size_t count, wrong = 0;
    report->risk_curve = el_arena_new(&report->arena, MAX_RISKS, sizeof *report->risk_curve);
    if (!report->risk_curve)
        return el_fail_memory(err);
    const ev_case **cases = ev_by_sample(&count, report->run);
    if (!cases)
        return el_fail_memory(err);
    qsort(cases, count, sizeof(ev_case *), most_confident_case_first);
    for (size_t i = 0; i < count && !cases[i]->error.size; i++) {
        const double threshold = ev_top_probability(cases[i]);
        const bool last = i + 1 == count || cases[i + 1]->error.size;
        const bool due = (i + 1) * MAX_RISKS >= (report->risk_count + 1) * count;
        wrong += !ev_is_right(cases[i]);
        if (!last && (!due || threshold == ev_top_probability(cases[i + 1])))
            continue;
        assert(report->risk_count < MAX_RISKS);
        report->risk_curve[report->risk_count++] =
            (ev_risk_point){.threshold = threshold,
                            .coverage = (double)(i + 1) / (double)count,
                            .risk = (double)wrong / (double)(i + 1)};
    }
    free(cases);
    return true;
}

/* The interval counts each sample once. `seen` has room for a flag for each case. */
static ev_operating_point operate_at(const ev_run *run, double threshold, bool *seen)
{
    ev_operating_point point = {.threshold = threshold};
    double samples = 0;
    memset(seen, 0, run->count * sizeof *seen);
    for (const ev_case *c = run->cases; c < run->cases + run->count; c++) {
        if (!ev_is_scored(c) || ev_top_probability(c) < threshold)
            continue;
        point.covered++;
        point.wrong += !ev_is_right(c);
        samples += !seen[c->sample_number];
        seen[c->sample_number] = true;
    }
    point.error_bound =
        ev_wilson((double)point.wrong / (double)point.covered * samples, samples).high;
    return point;
}

bool ev_add_operating_points(ev_report *r, el_error *err)
{
    static const double usual[EV_OPERATING_POINTS] = {0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 2};
    bool *seen = el_new(r->run->count, sizeof *seen);
    if (!seen)
        return el_fail_memory(err);
    for (size_t i = 0; r->scores.cases.count > 0 && i < EL_COUNT(usual); i++) {
        if (i && usual[i - 1] < r->threshold && r->threshold < usual[i])
            r->points[r->point_count++] = operate_at(r->run, r->threshold, seen);
        if (usual[i] <= 1)
            r->points[r->point_count++] = operate_at(r->run, usual[i], seen);
    }
    free(seen);
    return true;
}
