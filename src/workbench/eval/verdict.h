/* Choosing among runs on the same cases. A run must pass the gates, and be in the top tier: not
 * significantly less accurate than the leader, by McNemar's test. Of those, the fastest wins, and
 * then the smallest. */
#ifndef EV_VERDICT_H
#define EV_VERDICT_H

#include "workbench/eval/gates.h"
#include "workbench/eval/report.h"

typedef struct {
    const ev_gate *gate;
    double value, limit; /* NaN if it could not be measured, which never passes */
    bool passed;
} ev_gate_result;

/* How far a run's answers are from the first run's. A failed request equals nothing. */
typedef struct {
    size_t answers, equal_answers;
    size_t cases, equal_tokens;
    size_t crossings;      /* answers that reach the threshold in only one of the two */
    double largest_change; /* of any probability; NaN if none can be compared */
} ev_parity;

typedef struct {
    const ev_report *report;
    const ev_case **cases; /* in the order of the first run's cases */
    ev_gate_result *gates;
    bool passes; /* all of them */

    size_t only_this_right, only_leader_right;
    /* The rest counts samples, so that cases which are not independent have one vote. */
    double p_value;       /* McNemar's */
    double difference;    /* its accuracy less the leader's */
    ev_interval interval; /* of that */
    double cases_needed;  /* to show it, if it is a loss that is not significant; else NaN */
    bool top_tier;

    ev_parity parity; /* zeroed for the first candidate */
} ev_candidate;

/* It borrows from the runs and the gates, which must outlive it. */
typedef struct {
    ev_report *reports;
    ev_candidate *candidates;
    size_t count;      /* of both, which are in the runs' order */
    size_t gate_count; /* of each candidate */

    const ev_candidate *leader; /* the most accurate, of those that pass if any does */
    const ev_candidate *chosen; /* NULL if nobody passes */

    el_str *reasons; /* sentences: the verdict, and then one for each candidate not chosen */
    size_t reason_count;

    el_arena arena;
} ev_comparison;

/* Takes at least one run. Free the comparison even after a failure. */
bool ev_compare(ev_comparison *comparison, const ev_run *runs, size_t count, const ev_gates *gates,
                el_error *err);
void ev_comparison_free(ev_comparison *comparison);

/* Whether a's median latency is higher than b's by enough to count. */
bool ev_is_slower(const ev_candidate *a, const ev_candidate *b);

/* Whether it gets more cases right than always giving the commonest label would. */
static inline bool ev_beats_baseline(const ev_candidate *c)
{
    return c->report->scores.cases.right > c->report->scores.baseline;
}

static inline bool ev_is_finalist(const ev_candidate *c)
{
    return c->passes && c->top_tier;
}

/* Writes it as JSON. */
void ev_put_comparison(el_buffer *out, const ev_comparison *comparison);

#endif
