#include "workbench/eval/verdict.h"

#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "protocol/questions.h"
#include "workbench/eval/reasons.h"

/* Median latencies within this ratio count as equal, and then memory decides. */
static const double SAME_SPEED = 1.05;

/* ---- Gates ---- */

static double measure(const ev_report *report, const ev_gate *gate)
{
    if (gate->option.data)
        return ev_recall_of(report, gate->question, gate->option);
    const ev_scores *scores =
        gate->group.data ? ev_scores_of_group(report, gate->group) : &report->scores;
    return scores ? scores->of[gate->score] : NAN;
}

static ev_gate_result try_gate(const ev_gate *gate, const ev_report *report,
                               const ev_report *incumbent)
{
    ev_gate_result result = {.gate = gate, .value = measure(report, gate), .limit = gate->limit};
    if (isnan(gate->limit) && incumbent)
        result.limit = measure(incumbent, gate);
    result.passed = ev_higher_is_better(gate->score) ? result.value >= result.limit
                                                     : result.value <= result.limit;
    return result;
}

static bool try_gates(ev_comparison *comparison, const ev_gates *gates, el_error *err)
{
    const ev_report *incumbent = NULL;
    for (size_t i = 0; gates->incumbent && i < comparison->count; i++)
        if (strcmp(gates->incumbent, comparison->reports[i].run->name) == 0)
            incumbent = &comparison->reports[i];
    if (gates->incumbent && !incumbent)
        return ev_refuse_incumbent(gates, comparison->reports->run->name);

    for (size_t i = 0; i < comparison->count; i++) {
        ev_candidate *c = &comparison->candidates[i];
        c->gates = el_arena_new(&comparison->arena, gates->count, sizeof *c->gates);
        if (!c->gates)
            return el_fail_memory(err);
        c->passes = true;
        for (size_t g = 0; g < gates->count; g++) {
            c->gates[g] = try_gate(&gates->gates[g], c->report, incumbent);
            c->passes &= c->gates[g].passed;
        }
    }
    return true;
}

/* ---- The tier and the cost ---- */

static double cost(const ev_candidate *c, ev_score score)
{
    const double value = c->report->scores.of[score];
    return isnan(value) ? INFINITY : value;
}

bool ev_is_slower(const ev_candidate *a, const ev_candidate *b)
{
    return cost(a, EV_P50) > SAME_SPEED * cost(b, EV_P50);
}

static bool leads(const ev_candidate *a, const ev_candidate *b)
{
    const double a_right = a->report->scores.cases.right, b_right = b->report->scores.cases.right;
    if (a->passes != b->passes)
        return a->passes;
    if (a_right != b_right)
        return a_right > b_right;
    return cost(a, EV_P50) < cost(b, EV_P50);
}

static bool is_cheaper(const ev_candidate *a, const ev_candidate *b)
{
    if (cost(a, EV_PEAK_MEMORY) != cost(b, EV_PEAK_MEMORY))
        return cost(a, EV_PEAK_MEMORY) < cost(b, EV_PEAK_MEMORY);
    return cost(a, EV_P50) < cost(b, EV_P50);
}

/* A sample votes for whichever of the two gets more of its cases right. `margins` has room for a
 * number for each case, and samples are those of the first run. */
static void set_tier(ev_candidate *c, const ev_candidate *leader, const ev_report *first,
                     ptrdiff_t *margins, double significance)
{
    const size_t count = first->run->count, samples = (size_t)first->scores.samples;
    size_t wins = 0, losses = 0;
    memset(margins, 0, count * sizeof *margins);
    for (size_t i = 0; i < count; i++) {
        if (!ev_is_scored(c->cases[i]))
            continue;
        const bool this_right = ev_is_right(c->cases[i]);
        const bool leader_right = ev_is_right(leader->cases[i]);
        c->only_this_right += this_right && !leader_right;
        c->only_leader_right += leader_right && !this_right;
        margins[first->run->cases[i].sample_number] += this_right - leader_right;
    }
    for (size_t i = 0; i < count; i++) {
        wins += margins[i] > 0;
        losses += margins[i] < 0;
    }
    c->p_value = ev_mcnemar(wins, losses);
    c->top_tier = wins >= losses || c->p_value >= significance;
    c->difference = ((double)wins - (double)losses) / (double)samples;
    c->interval = c == leader ? (ev_interval){0, 0} : ev_paired_difference(wins, losses, samples);
    c->cases_needed = NAN;
    if (c->top_tier && wins < losses)
        c->cases_needed =
            fmax(ev_pairs_needed(wins, losses, samples, significance), (double)samples + 1);
}

static bool choose(ev_comparison *comparison, double significance, el_error *err)
{
    ptrdiff_t *margins =
        el_arena_new(&comparison->arena, comparison->reports->run->count, sizeof *margins);
    if (!margins)
        return el_fail_memory(err);
    ev_candidate *first = comparison->candidates, *end = first + comparison->count;
    const ev_candidate *leader = first, *fastest = NULL, *chosen = NULL;
    for (const ev_candidate *c = first; c < end; c++)
        if (leads(c, leader))
            leader = c;
    for (ev_candidate *c = first; c < end; c++) {
        set_tier(c, leader, comparison->reports, margins, significance);
        if (ev_is_finalist(c) && (!fastest || cost(c, EV_P50) < cost(fastest, EV_P50)))
            fastest = c;
    }
    for (const ev_candidate *c = first; fastest && c < end; c++)
        if (ev_is_finalist(c) && !ev_is_slower(c, fastest) && (!chosen || is_cheaper(c, chosen)))
            chosen = c;
    comparison->leader = leader;
    comparison->chosen = chosen;
    return true;
}

/* ---- Parity ---- */

static ev_parity parity_of(const ev_candidate *c, const ev_run *first_run, double threshold)
{
    ev_parity parity = {.cases = first_run->count, .largest_change = NAN};
    for (size_t i = 0; i < first_run->count; i++) {
        const ev_case *first = &first_run->cases[i], *other = c->cases[i];
        parity.answers += other->count;
        if (first->error.size || other->error.size)
            continue;
        parity.equal_tokens += first->tokens == other->tokens;
        for (size_t q = 0; q < other->count; q++) {
            const ev_answer *a = &first->answers[q], *b = &other->answers[q];
            size_t places[EL_MAX_OPTIONS];
            ev_match_options(places, a, b);
            parity.equal_answers += places[a->pick] == b->pick;
            parity.crossings += (a->p[a->pick] >= threshold) != (b->p[b->pick] >= threshold);
            for (size_t k = 0; k < a->count; k++)
                parity.largest_change =
                    fmax(parity.largest_change, fabs(a->p[k] - b->p[places[k]]));
        }
    }
    return parity;
}

/* ---- The whole ---- */

bool ev_compare(ev_comparison *comparison, const ev_run *runs, size_t count, const ev_gates *gates,
                el_error *err)
{
    assert(count > 0);
    *comparison = (ev_comparison){.gate_count = gates->count};
    comparison->reports = el_arena_new(&comparison->arena, count, sizeof(ev_report));
    comparison->candidates = el_arena_new(&comparison->arena, count, sizeof(ev_candidate));
    if (!comparison->reports || !comparison->candidates)
        return el_fail_memory(err);
    comparison->count = count;

    for (size_t i = 0; i < count; i++) {
        ev_candidate *c = &comparison->candidates[i];
        c->report = &comparison->reports[i];
        if (!ev_pair(&c->cases, runs, &runs[i], true, err) ||
            !ev_report_make(&comparison->reports[i], &runs[i], gates->threshold, err))
            return false;
        if (i > 0)
            c->parity = parity_of(c, runs, gates->threshold);
    }
    return try_gates(comparison, gates, err) && choose(comparison, gates->significance, err) &&
           ev_add_reasons(comparison, err);
}

void ev_comparison_free(ev_comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        free(comparison->candidates[i].cases);
        ev_report_free(&comparison->reports[i]);
    }
    el_arena_free(&comparison->arena);
}
