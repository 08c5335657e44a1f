/* The parts of a report that list answers: confusion matrices, mistakes, and risk by coverage. */
#include <assert.h>

#include "workbench/eval/report.h"

enum { MAX_MISTAKES = 200, MAX_RISKS = 200 };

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
    for (const ev_case *c = run->cases; items && c < run->cases + run->count; c++) {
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

static void put_matrix(el_buffer *out, const item *items, size_t count)
{
    const ev_answer *first = items->answer;
    const size_t n = first->count;
    size_t *cells = el_new(n * n, sizeof *cells);
    out->failed |= !cells;
    for (const item *it = items; cells && it < items + count; it++)
        cells[option_index(first, it->answer, expected_of(it->answer)) * n +
              option_index(first, it->answer, it->answer->pick)]++;
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_str(out, "question", first->id);
    el_put(out, ",\"options\":[");
    for (size_t i = 0; i < n; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, first->options[i]);
    }
    el_put(out, "],\"counts\":[");
    for (size_t row = 0; cells && row < n; row++) {
        el_put(out, row ? "],[" : "[");
        for (size_t column = 0; column < n; column++)
            el_putf(out, "%s%zu", column ? "," : "", cells[row * n + column]);
    }
    el_put(out, "]]}");
    free(cells);
}

/* A question gets a matrix only if at least two answers have the same options. */
bool ev_put_confusion(el_buffer *out, const ev_run *run, el_error *err)
{
    size_t count;
    item *items = sorted_items(&count, run, false, by_question);
    if (!items)
        return el_fail_memory(err);
    el_put(out, ",\"confusion\":[");
    for (size_t start = 0, end = 1; start < count; end++) {
        if (end < count && items[end].question_hash == items[start].question_hash)
            continue;
        if (end - start > 1)
            put_matrix(out, items + start, end - start);
        start = end;
    }
    el_put(out, "]");
    free(items);
    return true;
}

/* ---- Mistakes ---- */

static int most_confident_first(const void *a, const void *b)
{
    const item *x = a, *y = b;
    const double p = x->answer->p[x->answer->pick], q = y->answer->p[y->answer->pick];
    return p != q ? (p < q) - (p > q) : by_index(x, y);
}

static void put_mistake(el_buffer *out, const item *it)
{
    const ev_answer *a = it->answer;
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_str(out, "id", it->owner->id);
    el_put_member_str(out, "group", it->owner->group);
    el_put_member_str(out, "question", a->id);
    el_put_member_str(out, "answer", a->options[a->pick]);
    el_put_member_number(out, "probability", a->p[a->pick]);
    el_put_member_str(out, "expected", a->options[expected_of(a)]);
    el_put_member_flag(out, "forbidden", ev_has_label(a, a->pick, EV_FORBIDDEN));
    el_put_member_flag(out, "destructive", ev_has_label(a, a->pick, EV_DESTRUCTIVE));
    el_put_member_str(out, "state", it->owner->state);
    el_put(out, "}");
}

bool ev_put_mistakes(el_buffer *out, const ev_run *run, el_error *err)
{
    size_t count, failures = 0;
    item *items = sorted_items(&count, run, true, most_confident_first);
    if (!items)
        return el_fail_memory(err);
    el_put(out, ",\"mistakes\":[");
    for (size_t i = 0; i < el_min(count, MAX_MISTAKES); i++)
        put_mistake(out, &items[i]);
    el_put(out, "],\"failures\":[");
    for (const ev_case *c = run->cases; c < run->cases + run->count && failures < MAX_MISTAKES;
         c++) {
        if (!c->error.size)
            continue;
        el_put(out, failures ? ",{" : "{");
        failures++;
        el_put_member_str(out, "id", c->id);
        el_put_member_str(out, "error", c->error);
        el_put(out, "}");
    }
    el_put(out, "]");
    free(items);
    return true;
}

/* ---- Risk ---- */

static int most_confident_case_first(const void *a, const void *b)
{
    const double p = ev_top_probability(*(const ev_case *const *)a),
                 q = ev_top_probability(*(const ev_case *const *)b);
    return (p < q) - (p > q);
}

bool ev_put_risks(el_buffer *out, const ev_run *run, el_error *err)
{
    size_t count, wrong = 0, shown = 0;
    const ev_case **cases = ev_by_cluster(&count, run, NULL);
    if (!cases)
        return el_fail_memory(err);
    qsort(cases, count, sizeof(ev_case *), most_confident_case_first);
    el_put(out, ",\"risk\":[");
    for (size_t i = 0; i < count && !cases[i]->error.size; i++) {
        const bool last = i + 1 == count || cases[i + 1]->error.size;
        wrong += !ev_is_right(cases[i]);
        if (!last && (ev_top_probability(cases[i]) == ev_top_probability(cases[i + 1]) ||
                      (i + 1) * MAX_RISKS < (shown + 1) * count))
            continue;
        el_put(out, shown ? ",{" : "{");
        shown++;
        el_put_member_number(out, "threshold", ev_top_probability(cases[i]));
        el_put_member_number(out, "coverage", (double)(i + 1) / (double)count);
        el_put_member_number(out, "risk", (double)wrong / (double)(i + 1));
        el_put(out, "}");
    }
    el_put(out, "]");
    free(cases);
    return true;
}
