/* A comparison as JSON. */
#include "workbench/eval/verdict.h"

static void put_parity(el_buffer *out, const ev_candidate *first, const ev_candidate *other)
{
    const ev_parity *parity = &other->parity;
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_text(out, "first", first->report->name);
    el_put_member_text(out, "other", other->report->name);
    el_put_member_count(out, "answers", parity->answers);
    el_put_member_count(out, "equal_answers", parity->equal_answers);
    el_put_member_count(out, "cases", parity->cases);
    el_put_member_count(out, "equal_tokens", parity->equal_tokens);
    el_put_member_count(out, "crossings", parity->crossings);
    el_put_member_number(out, "largest_change", parity->largest_change);
    el_put(out, "}");
}

static void put_gate_result(el_buffer *out, const ev_gate_result *result)
{
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_text(out, "gate", result->gate->name);
    if (result->gate->option.data) {
        el_put_member_str(out, "question", result->gate->question);
        el_put_member_str(out, "option", result->gate->option);
    }
    if (result->gate->group.data)
        el_put_member_str(out, "group", result->gate->group);
    el_put_member_number(out, "value", result->value);
    el_put_member_number(out, "limit", result->limit);
    el_put_member_flag(out, "passed", result->passed);
    el_put(out, "}");
}

static void put_candidate(el_buffer *out, const ev_candidate *c, size_t gate_count)
{
    el_put_json_comma(out);
    el_put(out, "{");
    ev_put_report_members(out, c->report);
    el_put(out, ",\"gates\":[");
    for (size_t i = 0; i < gate_count; i++)
        put_gate_result(out, &c->gates[i]);
    el_put(out, "]");
    el_put_member_flag(out, "passes", c->passes);
    el_put_member_flag(out, "top_tier", c->top_tier);
    el_put_member_count(out, "only_this_right", c->only_this_right);
    el_put_member_count(out, "only_leader_right", c->only_leader_right);
    el_put_member_number(out, "p", c->p_value);
    el_put_member_number(out, "difference", c->difference);
    el_put_member_number(out, "difference_low", c->interval.low);
    el_put_member_number(out, "difference_high", c->interval.high);
    el_put_member_number(out, "cases_needed", c->cases_needed);
    el_put_member_flag(out, "beats_commonest_label", ev_beats_baseline(c));
    el_put(out, "}");
}

void ev_put_comparison(el_buffer *out, const ev_comparison *comparison)
{
    el_put(out, "{\"chosen\":");
    if (comparison->chosen)
        el_put_json_string(out, el_str_of(comparison->chosen->report->name));
    else
        el_put(out, "null");
    el_put(out, ",\"reasons\":[");
    for (size_t i = 0; i < comparison->reason_count; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, comparison->reasons[i]);
    }
    el_put(out, "]");
    el_put_member_text(out, "leader", comparison->leader->report->name);
    el_put(out, ",\"parity\":[");
    for (size_t i = 1; i < comparison->count; i++)
        put_parity(out, &comparison->candidates[0], &comparison->candidates[i]);
    el_put(out, "],\"candidates\":[");
    for (size_t i = 0; i < comparison->count; i++)
        put_candidate(out, &comparison->candidates[i], comparison->gate_count);
    el_put(out, "]}");
}
