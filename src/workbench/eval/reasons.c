#include "workbench/eval/reasons.h"

#include <assert.h>
#include <math.h>

#include "base/number.h"
#include "workbench/eval/figures.h"

static void put_fault(el_buffer *out, const ev_gate_result *result)
{
    const ev_gate *gate = result->gate;
    if (gate->option.data)
        el_putf(out, "recall of \"%s\" for %s", gate->option.data, gate->question.data);
    else
        el_put(out, ev_score_titles[gate->score]);
    if (gate->group.data)
        el_putf(out, " in the group %s", gate->group.data);
    if (isnan(result->value)) {
        el_put(out, " could not be measured");
    } else if (isnan(result->limit)) {
        el_put(out, " could not be measured for the incumbent");
    } else {
        el_put(out, ": ");
        ev_put_score(out, gate->score, result->value);
        el_putf(out, ", %s %s ", ev_higher_is_better(gate->score) ? "under" : "over",
                isnan(gate->limit) ? "the incumbent's" : "the limit of");
        ev_put_score(out, gate->score, result->limit);
    }
}

static void put_faults(el_buffer *out, const ev_comparison *comparison, const ev_candidate *c)
{
    const char *separator = "";
    for (size_t i = 0; i < comparison->gate_count; i++) {
        if (c->gates[i].passed)
            continue;
        el_put(out, separator);
        put_fault(out, &c->gates[i]);
        separator = "; ";
    }
}

static void put_test(el_buffer *out, const ev_comparison *comparison, const ev_candidate *c)
{
    const ev_scores *scores = &comparison->reports->scores;
    el_putf(out, " (%zu cases only it gets right, %zu only %s: p = %s%s)", c->only_this_right,
            c->only_leader_right, comparison->leader->report->name,
            el_significant(c->p_value, 3).text,
            scores->samples < scores->cases.count ? ", with one vote for related cases" : "");
}

static void put_points(el_buffer *out, double share)
{
    el_putf(out, "%s%s", share > 0 ? "+" : "", el_decimals(100 * share, 1).text);
}

/* "Not significant" is no proof that two are equal, so this says how far apart they may be. */
static void put_doubt(el_buffer *out, const ev_comparison *comparison, const ev_candidate *c)
{
    assert(comparison->leader && c != comparison->leader);
    el_putf(out, ". %s: its accuracy differs from that of %s by ",
            isnan(c->cases_needed) ? "These cases do not tell them apart" : "It may still be worse",
            comparison->leader->report->name);
    put_points(out, c->difference);
    el_put(out, " points (95% interval ");
    put_points(out, c->interval.low);
    el_put(out, " to ");
    put_points(out, c->interval.high);
    el_put(out, ")");
    if (!isnan(c->cases_needed))
        el_putf(out, ", and it takes about %s cases to show a gap of that size",
                el_decimals(c->cases_needed, 0).text);
}

/* Where all cases have one label, nobody can beat the baseline, and the fault is the cases'. */
static bool has_one_label(const ev_candidate *c)
{
    return c->report->scores.baseline == c->report->scores.cases.count;
}

static bool is_useless(const ev_candidate *c)
{
    return !ev_beats_baseline(c) && !has_one_label(c);
}

static void put_baseline(el_buffer *out, const ev_candidate *c)
{
    const ev_scores *scores = &c->report->scores;
    el_putf(out,
            "no better than always giving the commonest label (it gets %zu of %zu cases right, and "
            "that gets %zu)",
            (size_t)scores->cases.right, (size_t)scores->cases.count, (size_t)scores->baseline);
}

static bool is_tied(const ev_comparison *comparison, const ev_candidate *c)
{
    for (size_t i = 0; i < comparison->count; i++) {
        const ev_candidate *other = &comparison->candidates[i];
        if (other != c && other->passes &&
            other->report->scores.cases.right == c->report->scores.cases.right)
            return true;
    }
    return false;
}

static void put_cost(el_buffer *out, const ev_candidate *c)
{
    el_put(out, "p50 latency ");
    ev_put_score(out, EV_P50, c->report->scores.of[EV_P50]);
    el_put(out, ", peak memory ");
    ev_put_score(out, EV_PEAK_MEMORY, c->report->scores.of[EV_PEAK_MEMORY]);
}

static void put_verdict(el_buffer *out, const ev_comparison *comparison)
{
    const ev_candidate *c = comparison->chosen;
    const bool gated = comparison->gate_count > 0;
    if (!c) {
        el_put(out, "Nobody passes the gates");
        return;
    }
    if (is_useless(c)) {
        el_putf(out, "The rule picks %s, but do not rely on it: it is ", c->report->name);
        put_baseline(out, c);
        if (c != comparison->leader)
            put_doubt(out, comparison, c);
        return;
    }
    el_putf(out, "Choose %s: it %s", c->report->name, gated ? "passes every gate, and " : "");
    if (c == comparison->leader) {
        const ev_tally *cases = &c->report->scores.cases;
        el_putf(out, "%s the most accurate%s (%zu of %zu cases)",
                is_tied(comparison, c) ? "ties for" : "is", gated ? " of those that do" : "",
                (size_t)cases->right, (size_t)cases->count);
    } else {
        el_put(out, "is not significantly less accurate than the best");
        put_test(out, comparison, c);
    }

    size_t finalists = 0;
    for (size_t i = 0; i < comparison->count; i++)
        finalists += ev_is_finalist(&comparison->candidates[i]);
    if (finalists > 1) {
        el_put(out, ". It costs least in the top tier: ");
        put_cost(out, c);
    }
    if (c != comparison->leader)
        put_doubt(out, comparison, c);
    if (has_one_label(c))
        el_put(out, ". Every case has the same label, so a decider that always gave it would win");
}

static void put_why_not(el_buffer *out, const ev_comparison *comparison, const ev_candidate *c)
{
    el_put(out, c->report->name);
    if (!c->passes) {
        el_put(out, " is out: ");
        put_faults(out, comparison, c);
        el_put(out, ". It");
    }
    el_putf(out, " is in %s tier", c->top_tier ? "the top" : "a lower");
    if (c != comparison->leader)
        put_test(out, comparison, c);
    if (comparison->chosen && ev_is_finalist(c)) {
        el_put(out, ev_is_slower(c, comparison->chosen) ? ", but slower: " : ", but no cheaper: ");
        put_cost(out, c);
    }
    if (c != comparison->leader && comparison->chosen == comparison->leader && ev_is_finalist(c))
        put_doubt(out, comparison, c);
    if (is_useless(c)) {
        el_put(out, ". It is ");
        put_baseline(out, c);
    }
}

/* Ends the sentence, and moves it to the reasons. False when out of memory. */
static bool add_sentence(ev_comparison *comparison, el_buffer *text)
{
    el_put(text, ".");
    const char *copy = text->failed ? NULL : el_arena_copy(&comparison->arena, el_buffer_str(text));
    if (copy)
        comparison->reasons[comparison->reason_count++] =
            (el_str){.data = copy, .size = text->size};
    el_buffer_cut(text, 0);
    return copy != NULL;
}

bool ev_add_reasons(ev_comparison *comparison, el_error *err)
{
    comparison->reasons = el_arena_new(&comparison->arena, comparison->count + 1, sizeof(el_str));
    if (!comparison->reasons)
        return el_fail_memory(err);
    el_buffer text = {0};
    put_verdict(&text, comparison);
    bool ok = add_sentence(comparison, &text);
    for (size_t i = 0; ok && i < comparison->count; i++) {
        const ev_candidate *c = &comparison->candidates[i];
        if (c == comparison->chosen)
            continue;
        put_why_not(&text, comparison, c);
        ok = add_sentence(comparison, &text);
    }
    el_buffer_free(&text);
    return ok || el_fail_memory(err);
}
