#include "workbench/eval/fitting.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "protocol/reply.h"
#include "workbench/eval/statistics.h"

enum { MIN_ANSWERS = 10, MAX_NEEDED = 10000000, STARTS = 200 };

/* ---- Temperatures ---- */

static void temper(double *p, const ev_answer *a, const double *temperatures)
{
    assert(a->p && a->count <= EL_MAX_OPTIONS);
    memcpy(p, a->p, a->count * sizeof *p);
    el_temper(p, a->count, temperatures[a->type]);
}

/* A type whose temperature is 0 is left out. */
double ev_tempered_loss(const ev_case *const *cases, size_t count, const double *temperatures)
{
    double sum = 0, answers = 0, p[EL_MAX_OPTIONS];
    for (size_t i = 0; i < count; i++) {
        for (const ev_answer *a = cases[i]->answers; a < cases[i]->answers + cases[i]->count; a++) {
            if (!ev_is_labelled(a) || temperatures[a->type] == 0)
                continue;
            temper(p, a, temperatures);
            sum -= ev_expected_probability(a, a->p) > 0
                       ? log(fmax(ev_expected_probability(a, p), 1e-300))
                       : log(1e-12);
            answers++;
        }
    }
    return sum / answers;
}

double ev_fit_temperature(const ev_case *const *cases, size_t count, eligo_question_type type,
                          size_t *answers)
{
    double low = log(0.05), high = log(20), left[EV_QUESTION_TYPES] = {0},
           right[EV_QUESTION_TYPES] = {0};
    bool wrong = false;
    *answers = 0;
    for (size_t i = 0; i < count; i++) {
        for (const ev_answer *a = cases[i]->answers; a < cases[i]->answers + cases[i]->count; a++) {
            *answers += a->type == type && ev_is_labelled(a);
            wrong |= a->type == type && ev_is_labelled(a) && !ev_answer_is_right(a);
        }
    }
    if (*answers < MIN_ANSWERS || !wrong)
        return 1;
    while (high - low > 1e-5) { /* bisection on the slope: the loss has one minimum */
        const double middle = (low + high) / 2;
        left[type] = exp(middle - 1e-6);
        right[type] = exp(middle + 1e-6);
        if (ev_tempered_loss(cases, count, left) < ev_tempered_loss(cases, count, right))
            high = middle;
        else
            low = middle;
    }
    return round(exp((low + high) / 2) * 1e4) / 1e4;
}

/* ---- The split ---- */

static uint64_t split_hash(const ev_case *c)
{
    uint64_t hash = el_hash(EL_HASH_START, c->sample.data, c->sample.size);
    for (int round = 0; round < 3; round++) /* mix, or numbered ids would fall into patterns */
        hash = (hash ^ hash >> 29) * UINT64_C(0x9E3779B97F4A7C15);
    return hash;
}

static int by_split_hash(const void *a, const void *b)
{
    const ev_case *x = *(const ev_case *const *)a, *y = *(const ev_case *const *)b;
    return split_hash(x) != split_hash(y)
               ? (split_hash(x) > split_hash(y)) - (split_hash(x) < split_hash(y))
               : el_str_compare(x->id, y->id);
}

bool ev_split_run(ev_split *s, const ev_run *run, el_error *err)
{
    size_t count, kept = 0;
    *s = (ev_split){.cases = ev_by_sample(&count, run)};
    if (!s->cases)
        return el_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        if (!s->cases[i]->error.size && !s->cases[i]->was_learned &&
            (!kept || !ev_same_sample(s->cases[kept - 1], s->cases[i])))
            s->cases[kept++] = s->cases[i];
    qsort(s->cases, kept, sizeof(ev_case *), by_split_hash);
    s->fitted = kept / 2;
    s->held_out = kept - s->fitted;
    return true;
}

/* ---- The threshold ----
 *
 * Fixed-sequence testing. The fitted cases alone give the candidate thresholds, and the one to
 * start at. From there down, each gets an exact binomial test on the held-out cases, until one
 * fails. This needs no correction for multiple tests: a false guarantee requires that the first
 * invalid threshold in the sequence passes. */

typedef struct {
    double top_probability;
    bool wrong;
} point;

static int most_confident_first(const void *a, const void *b)
{
    const double x = ((const point *)a)->top_probability, y = ((const point *)b)->top_probability;
    return (x < y) - (x > y);
}

static void set_points(point *points, const ev_case *const *cases, size_t count,
                       const double *temperatures)
{
    double p[EL_MAX_OPTIONS];
    for (size_t i = 0; i < count; i++) {
        points[i] = (point){1, !ev_is_right(cases[i])};
        for (const ev_answer *a = cases[i]->answers; a < cases[i]->answers + cases[i]->count; a++) {
            temper(p, a, temperatures);
            points[i].top_probability = fmin(points[i].top_probability, p[a->pick]);
        }
    }
    qsort(points, count, sizeof *points, most_confident_first);
}

/* Lowers the bound's threshold, and counts the points that it now covers too. They are sorted with
 * the most confident first. */
static void lower_to(ev_bound *b, double threshold, const point *points, size_t count)
{
    for (b->threshold = threshold;
         b->covered < count && points[b->covered].top_probability >= threshold; b->covered++)
        b->errors += points[b->covered].wrong;
}

/* The candidates are the fitted cases' top probabilities, rounded down to four decimals. The last
 * is 0. */
static double candidate_at(const point *fitted, size_t count, size_t i)
{
    return i + 1 < count ? floor(fitted[i].top_probability * 1e4) / 1e4 : 0;
}

/* The candidate to start at: of STARTS evenly spaced ones, that with the lowest p-value on the
 * fitted cases. */
static size_t most_promising(const point *fitted, size_t count, double rate)
{
    assert(count > 0);
    ev_bound b = {0};
    double min_p_value = INFINITY;
    size_t best = count - 1;
    for (size_t step = 1; step <= STARTS; step++) {
        const size_t i = el_div_up(step * count, STARTS) - 1;
        lower_to(&b, candidate_at(fitted, count, i), fitted, count);
        const double p_value = ev_binomial_cdf(b.errors, b.covered, rate);
        if (p_value < min_p_value)
            best = i;
        min_p_value = fmin(min_p_value, p_value);
    }
    return best;
}

bool ev_find_threshold(ev_bound *bound, bool *found, const ev_split *s, const double *temperatures,
                       double rate, double confidence, el_error *err)
{
    point *fitted = el_new(s->fitted + s->held_out, sizeof *fitted);
    ev_bound next = {0};
    *bound = next;
    *found = false;
    if (!fitted)
        return el_fail_memory(err);
    set_points(fitted, s->cases, s->fitted, temperatures);
    set_points(fitted + s->fitted, s->cases + s->fitted, s->held_out, temperatures);
    for (size_t i = s->fitted ? most_promising(fitted, s->fitted, rate) : 0; i < s->fitted; i++) {
        if (*found && candidate_at(fitted, s->fitted, i) == next.threshold)
            continue;
        lower_to(&next, candidate_at(fitted, s->fitted, i), fitted + s->fitted, s->held_out);
        const bool holds = ev_binomial_cdf(next.errors, next.covered, rate) <= 1 - confidence;
        if (holds || !*found)
            *bound = next;
        *found |= holds;
        if (!holds)
            break;
    }
    free(fitted);
    return true;
}

size_t ev_cases_needed(double observed_rate, double rate, double confidence)
{
    for (size_t count = 1; observed_rate < rate && count < MAX_NEEDED;
         count += 1 + (observed_rate > 0 ? count / 50 : count / 10000))
        if (ev_binomial_cdf((size_t)ceil(observed_rate * (double)count), count, rate) <=
            1 - confidence)
            return count;
    return 0;
}
