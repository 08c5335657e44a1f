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

/* Sorts the labelled answers that were given, or with `wrong` only the mistakes. The caller frees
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
            *count += a->p && ev_is_labelled(a) && !(wrong && ev_answer_is_right(a));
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

/* The expected option. If there are several, it is the one that was picked, or else the first. */
static size_t expected_of(const ev_answer *a)
{
    assert(ev_is_labelled(a));
    size_t option = 0;
    while (!ev_has_label(a, option, EV_EXPECTED))
        option++;
    return ev_answer_is_right(a) ? a->pick : option;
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
    if (!counts)
        return false;
    for (const item *it = items; it < items + count; it++) {
        const size_t expected = option_index(first, it->answer, expected_of(it->answer));
        const size_t answered = option_index(first, it->answer, it->answer->pick);
        counts[expected * n + answered]++;
    }
    report->matrices[report->matrix_count++] = (ev_matrix){
        .question = first->id, .options = first->options, .option_count = n, .counts = counts};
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
                        .question = a->id,
                        .answer = a->options[a->pick],
                        .expected = a->options[expected_of(a)],
                        .probability = a->p[a->pick],
                        .forbidden = ev_has_label(a, a->pick, EV_FORBIDDEN),
                        .destructive = ev_has_label(a, a->pick, EV_DESTRUCTIVE)};
}

bool ev_add_mistakes(ev_report *report, el_error *err)
{
    size_t count;
    report->mistakes = el_arena_new(&report->arena, MAX_MISTAKES, sizeof *report->mistakes);
    if (!report->mistakes)
        return el_fail_memory(err);
    item *items = sorted_items(&count, report->run, true, most_confident_first);
    if (!items)
        return el_fail_memory(err);
    report->mistake_count = el_min(count, MAX_MISTAKES);
    for (size_t i = 0; i < report->mistake_count; i++)
        report->mistakes[i] = mistake_of(&items[i]);
    free(items);
    return true;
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
