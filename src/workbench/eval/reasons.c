#include "workbench/eval/reasons.h"

#include <math.h>

#include "base/number.h"
#include "workbench/eval/figures.h"

static void put_fault(el_buffer *out, const ev_gate_result *result)
{
    const ev_gate *gate = result->gate;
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
    el_putf(out, " (%zu cases only it gets right, %zu only %s: p = %s)", c->only_this_right,
            c->only_leader_right, comparison->leader->report->name,
            el_significant(c->p_value, 3).text);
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
    el_putf(out, "Choose %s: it %s", c->report->name, gated ? "passes every gate, and " : "");
    if (c == comparison->leader) {
        const ev_tally *cases = &c->report->scores.cases;
        el_putf(out, "is the most accurate%s (%zu of %zu cases)", gated ? " of those that do" : "",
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
