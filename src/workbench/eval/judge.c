/* Judging answers against their labels, and grouping and pairing cases. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "protocol/questions.h"
#include "workbench/eval/results.h"

size_t ev_pick(const ev_answer *a, const double *p, ev_rules rules)
{
    const bool sorted = rules == EV_JEVBENCH && a->type == ELIGO_CHOICE;
    size_t pick = 0;
    for (size_t i = 1; i < a->count; i++)
        if (p[i] > p[pick] ||
            (sorted && p[i] == p[pick] && el_str_compare(a->options[i], a->options[pick]) < 0))
            pick = i;
    return pick;
}

bool ev_is_labelled(const ev_answer *a)
{
    for (size_t i = 0; i < a->count; i++)
        if (ev_has_label(a, i, EV_EXPECTED))
            return true;
    return false;
}

double ev_expected_probability(const ev_answer *a, const double *p)
{
    double share = 0;
    for (size_t i = 0; i < a->count; i++)
        share += ev_has_label(a, i, EV_EXPECTED) ? p[i] : 0;
    return share;
}

bool ev_is_scored(const ev_case *c)
{
    for (size_t i = 0; i < c->count; i++)
        if (ev_is_labelled(&c->answers[i]))
            return true;
    return !c->count; /* a logged request that was not even valid */
}

bool ev_is_right(const ev_case *c)
{
    for (size_t i = 0; i < c->count; i++)
        if (ev_is_labelled(&c->answers[i]) && !ev_answer_is_right(&c->answers[i]))
            return false;
    return !c->error.size;
}

double ev_top_probability(const ev_case *c)
{
    double lowest = c->error.size ? -1 : 1;
    for (size_t i = 0; i < c->count && c->answers[i].p; i++)
        lowest = fmin(lowest, c->answers[i].p[c->answers[i].pick]);
    return lowest;
}

static int by_id(const void *a, const void *b)
{
    return el_str_compare((*(const ev_case *const *)a)->id, (*(const ev_case *const *)b)->id);
}

static int by_sample(const void *a, const void *b)
{
    const ev_case *x = *(const ev_case *const *)a, *y = *(const ev_case *const *)b;
    const int order = el_str_compare(x->sample, y->sample);
    if (order || ev_same_sample(x, y))
        return order ? order : by_id(a, b);
    return x->sample_number < y->sample_number ? -1 : 1;
}

const ev_case **ev_by_sample(size_t *count, const ev_run *run)
{
    const ev_case **cases = el_new(run->count, sizeof(ev_case *));
    *count = 0;
    for (size_t i = 0; cases && i < run->count; i++)
        if (ev_is_scored(&run->cases[i]))
            cases[(*count)++] = &run->cases[i];
    if (cases)
        qsort(cases, *count, sizeof(ev_case *), by_sample);
    return cases;
}

bool ev_check_complete(const ev_run *run, el_error *err)
{
    if (run->not_attempted)
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "%" PRIu64 " cases of %s were not attempted; run `eligo eval` again",
                       run->not_attempted, run->name);
    for (size_t i = 0; i < run->count; i++)
        if (ev_is_scored(&run->cases[i]))
            return true;
    return el_fail(err, ELIGO_ERR_REQUEST, "no case of %s has a label", run->name);
}

size_t ev_expected_option(const ev_answer *a)
{
    assert(ev_is_labelled(a));
    size_t option = 0;
    while (!ev_has_label(a, option, EV_EXPECTED))
        option++;
    return ev_answer_is_right(a) ? a->pick : option;
}

void ev_match_options(size_t *places, const ev_answer *a, const ev_answer *b)
{
    bool by_name = a->type == ELIGO_CHOICE;
    for (size_t k = 0; by_name && k < a->count; k++) {
        by_name = false;
        for (size_t step = 0; !by_name && step < b->count; step++) {
            places[k] = (k + step) % b->count;
            by_name = el_str_equal(a->options[k], b->options[places[k]]);
        }
    }
    for (size_t k = 0; !by_name && k < a->count; k++)
        places[k] = k;
}

static bool have_same_labels(const ev_answer *a, const ev_answer *b)
{
    size_t places[EL_MAX_OPTIONS];
    bool same = el_str_equal(a->id, b->id) && a->type == b->type && a->count == b->count;
    if (same)
        ev_match_options(places, a, b);
    for (size_t k = 0; same && k < a->count; k++)
        same = a->labels[k] == b->labels[places[k]];
    return same;
}

/* Version 1 has no hash of the input alone, or of the media. */
static bool are_alike(const ev_case *a, const ev_case *b, bool with_input, bool any_wording)
{
    bool same =
        a->count == b->count && (!with_input || el_str_equal(a->input, b->input)) &&
        (el_str_equal(a->digest, b->digest) || (any_wording && with_input && a->input.size));
    for (size_t i = 0; same && i < a->count; i++)
        same = have_same_labels(&a->answers[i], &b->answers[i]);
    return same;
}

bool ev_pair(const ev_case ***pairs, const ev_run *first, const ev_run *other, bool any_wording,
             el_error *err)
{
    const ev_case **sorted = el_new(other->count, sizeof(ev_case *));
    *pairs = el_new(first->count, sizeof(ev_case *));
    bool ok = ((sorted && *pairs) || el_fail_memory(err)) &&
              (first->count == other->count ||
               el_fail(err, ELIGO_ERR_REQUEST,
                       "%s has %zu cases and %s has %zu; both must answer the same ones",
                       first->name, first->count, other->name, other->count));
    if (ok && first->rules != other->rules)
        ok = el_fail(
            err, ELIGO_ERR_REQUEST,
            "%s is scored by the rules of %s, and %s by those of %s; both must have the same",
            first->name, ev_rules_names[first->rules], other->name, ev_rules_names[other->rules]);
    for (size_t i = 0; ok && i < other->count; i++)
        sorted[i] = &other->cases[i];
    if (ok)
        qsort(sorted, other->count, sizeof(ev_case *), by_id);
    for (size_t i = 0; ok && i < first->count; i++) {
        const ev_case *wanted = &first->cases[i],
                      **found = bsearch(&wanted, sorted, other->count, sizeof(ev_case *), by_id);
        (*pairs)[i] = found ? *found : NULL;
        ok = (found && are_alike(wanted, *found, !first->is_version_1 && !other->is_version_1,
                                 any_wording)) ||
             el_fail(err, ELIGO_ERR_REQUEST,
                     "the case \"%.*s\" of %s %s in %s; both must answer the same cases",
                     EL_SHOW(wanted->id), first->name,
                     found ? "has another state, photo, clip, question or label" : "is not",
                     other->name);
    }
    free(sorted);
    return ok;
}
