#include "workbench/eval/verdict.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "workbench/eval/report.h"

/* Median latencies within this ratio count as equal, and then memory decides. */
static const double SAME_SPEED = 1.05;

typedef struct {
    const ev_run *run;
    const ev_case **cases; /* in the order of the first run's cases */
    ev_scores scores;
    el_buffer gates, faults; /* each gate's result as JSON; the failed ones as prose */
    size_t only_this_right, only_leader_right;
    bool top_tier;
} candidate;

typedef struct {
    candidate *all;
    size_t count;
    const ev_gates *gates;
    const candidate *incumbent, *leader, *chosen;
    el_error *err;
} contest;

static bool passes(const candidate *c)
{
    return !c->faults.size;
}

/* ---- Gates ---- */

static bool measure(double *value, const contest *t, const candidate *c, const ev_gate *gate)
{
    ev_scores scores = c->scores;
    const bool ok = !gate->group.data ||
                    ev_score_run(&scores, c->run, &gate->group, t->gates->threshold, t->err);
    *value = scores.of[gate->score];
    return ok;
}

static void put_fault(el_buffer *out, const ev_gate *gate, double value, double limit)
{
    el_putf(out, "%s%s", out->size ? "; " : "", ev_score_titles[gate->score]);
    if (gate->group.data)
        el_putf(out, " in the group %s", gate->group.data);
    if (isnan(value) || isnan(limit)) {
        el_put(out, isnan(value) ? " could not be measured"
                                 : " could not be measured for the incumbent");
        return;
    }
    el_put(out, ": ");
    ev_put_score(out, gate->score, value);
    el_putf(out, ", %s %s ", ev_higher_is_better(gate->score) ? "under" : "over",
            isnan(gate->limit) ? "the incumbent's" : "the limit of");
    ev_put_score(out, gate->score, limit);
}

static bool try_gates(const contest *t, candidate *c)
{
    el_put(&c->gates, "[");
    for (size_t i = 0; i < t->gates->count; i++) {
        const ev_gate *gate = &t->gates->gates[i];
        double value, limit = gate->limit;
        if (!measure(&value, t, c, gate) ||
            (isnan(limit) && t->incumbent && !measure(&limit, t, t->incumbent, gate)))
            return false;
        const bool passed = ev_higher_is_better(gate->score) ? value >= limit : value <= limit;
        el_put_json_comma(&c->gates);
        el_put(&c->gates, "{");
        el_put_member_text(&c->gates, "gate", gate->source->text);
        if (gate->group.data)
            el_put_member_str(&c->gates, "group", gate->group);
        el_put_member_number(&c->gates, "value", value);
        el_put_member_number(&c->gates, "limit", limit);
        el_put_member_flag(&c->gates, "passed", passed);
        el_put(&c->gates, "}");
        if (!passed)
            put_fault(&c->faults, gate, value, limit);
    }
    el_put(&c->gates, "]");
    return el_buffer_ok(&c->gates, t->err) && el_buffer_ok(&c->faults, t->err);
}

/* ---- The tier and the cost ---- */

static double cost(const candidate *c, ev_score score)
{
    return isnan(c->scores.of[score]) ? INFINITY : c->scores.of[score];
}

static bool leads(const candidate *a, const candidate *b)
{
    if (passes(a) != passes(b))
        return passes(a);
    return a->scores.cases.right != b->scores.cases.right
               ? a->scores.cases.right > b->scores.cases.right
               : cost(a, EV_P50) < cost(b, EV_P50);
}

static void set_tier(const contest *t, candidate *c)
{
    for (size_t i = 0; i < t->all->run->count; i++) {
        const bool this_right = ev_is_right(c->cases[i]),
                   leader_right = ev_is_right(t->leader->cases[i]);
        c->only_this_right += ev_is_scored(c->cases[i]) && this_right && !leader_right;
        c->only_leader_right += ev_is_scored(c->cases[i]) && leader_right && !this_right;
    }
    c->top_tier = c->only_this_right >= c->only_leader_right ||
                  ev_mcnemar(c->only_this_right, c->only_leader_right) >= t->gates->significance;
}

static void choose(contest *t)
{
    double fastest = INFINITY;
    t->leader = t->all;
    for (candidate *c = t->all; c < t->all + t->count; c++)
        if (leads(c, t->leader))
            t->leader = c;
    for (candidate *c = t->all; c < t->all + t->count; c++) {
        set_tier(t, c);
        if (passes(c) && c->top_tier)
            fastest = fmin(fastest, cost(c, EV_P50));
    }
    for (const candidate *c = t->all; c < t->all + t->count; c++) {
        const candidate *best = t->chosen;
        if (passes(c) && c->top_tier && cost(c, EV_P50) <= SAME_SPEED * fastest &&
            (!best || cost(c, EV_PEAK_MEMORY) < cost(best, EV_PEAK_MEMORY) ||
             (cost(c, EV_PEAK_MEMORY) == cost(best, EV_PEAK_MEMORY) &&
              cost(c, EV_P50) < cost(best, EV_P50))))
            t->chosen = c;
    }
}

/* ---- Writing ---- */

static void put_test(el_buffer *out, const contest *t, const candidate *c)
{
    el_putf(out, " (%zu cases only it gets right, %zu only %s: p = %.3g)", c->only_this_right,
            c->only_leader_right, t->leader->run->name,
            ev_mcnemar(c->only_this_right, c->only_leader_right));
}

static void put_cost(el_buffer *out, const candidate *c)
{
    el_put(out, "p50 latency ");
    ev_put_score(out, EV_P50, c->scores.of[EV_P50]);
    el_put(out, ", peak memory ");
    ev_put_score(out, EV_PEAK_MEMORY, c->scores.of[EV_PEAK_MEMORY]);
}

static void put_reason(el_buffer *out, const contest *t, const candidate *c)
{
    el_buffer text = {0};
    size_t rivals = 0;
    for (const candidate *other = t->all; other < t->all + t->count; other++)
        rivals += other != c && passes(other) && other->top_tier;
    if (c == t->chosen)
        el_putf(&text, "Choose %s: it %s%s", c->run->name,
                t->gates->count ? "passes every gate, and " : "",
                c == t->leader ? "is the most accurate"
                               : "is not significantly less accurate than the best");
    else if (!passes(c))
        el_putf(&text, "%s is out: %s. It is in %s tier", c->run->name, c->faults.data,
                c->top_tier ? "the top" : "a lower");
    else
        el_putf(&text, "%s is in %s tier", c->run->name, c->top_tier ? "the top" : "a lower");
    if (c != t->leader)
        put_test(&text, t, c);
    else if (c == t->chosen)
        el_putf(&text, "%s (%.0f of %.0f cases)", t->gates->count ? " of those that do" : "",
                c->scores.cases.right, c->scores.cases.count);
    if (passes(c) && c->top_tier && rivals) {
        if (c == t->chosen)
            el_put(&text, ". It costs least in the top tier: ");
        else if (cost(c, EV_P50) > SAME_SPEED * cost(t->chosen, EV_P50))
            el_put(&text, ", but slower: ");
        else
            el_put(&text, ", but no cheaper: ");
        put_cost(&text, c);
    }
    el_put(&text, ".");
    el_put_json_comma(out);
    el_put_json_string(out, el_buffer_str(&text));
    out->failed |= text.failed;
    el_buffer_free(&text);
}

static void put_parity(el_buffer *out, const contest *t, const candidate *c)
{
    size_t cases = 0, tokens = 0, answers = 0, equal = 0, crossings = 0;
    double change = NAN;
    for (size_t i = 0; i < t->all->run->count; i++) {
        const ev_case *first = t->all->cases[i], *other = c->cases[i];
        const bool both = !first->error.size && !other->error.size;
        cases++;
        tokens += both && first->tokens == other->tokens;
        answers += other->count;
        for (size_t q = 0; both && q < other->count; q++) {
            const ev_answer *a = &first->answers[q], *b = &other->answers[q];
            equal += a->pick == b->pick;
            crossings +=
                (a->p[a->pick] >= t->gates->threshold) != (b->p[b->pick] >= t->gates->threshold);
            for (size_t k = 0; k < a->count; k++)
                change = fmax(change, fabs(a->p[k] - b->p[k]));
        }
    }
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_text(out, "first", t->all->run->name);
    el_put_member_text(out, "other", c->run->name);
    el_putf(out,
            ",\"answers\":%zu,\"equal_answers\":%zu,\"cases\":%zu,\"equal_tokens\":%zu,"
            "\"crossings\":%zu",
            answers, equal, cases, tokens, crossings);
    el_put_member_number(out, "largest_change", change);
    el_put(out, "}");
}

static bool put_contest(el_buffer *out, const contest *t)
{
    el_put(out, "{\"chosen\":");
    if (t->chosen)
        el_put_json_string(out, el_str_of(t->chosen->run->name));
    el_put(out, t->chosen ? ",\"reasons\":[" : "null,\"reasons\":[\"Nobody passes the gates.\"");
    if (t->chosen)
        put_reason(out, t, t->chosen);
    for (const candidate *c = t->all; c < t->all + t->count; c++)
        if (c != t->chosen)
            put_reason(out, t, c);
    el_put(out, "]");
    el_put_member_text(out, "leader", t->leader->run->name);
    el_put(out, ",\"parity\":[");
    for (size_t i = 1; i < t->count; i++)
        put_parity(out, t, &t->all[i]);
    el_put(out, "],\"candidates\":[");
    for (const candidate *c = t->all; c < t->all + t->count; c++) {
        el_put_json_comma(out);
        el_put(out, "{");
        if (!ev_put_report(out, c->run, t->gates->threshold, t->err))
            return false;
        el_putf(out, ",\"gates\":%s", c->gates.data);
        el_put_member_flag(out, "passes", passes(c));
        el_put_member_flag(out, "top_tier", c->top_tier);
        el_putf(out, ",\"only_this_right\":%zu,\"only_leader_right\":%zu", c->only_this_right,
                c->only_leader_right);
        el_put_member_number(out, "p", ev_mcnemar(c->only_this_right, c->only_leader_right));
        el_put(out, "}");
    }
    el_put(out, "]}");
    return true;
}

bool ev_put_comparison(el_buffer *out, bool *passed, const ev_run *runs, size_t count,
                       const ev_gates *gates, el_error *err)
{
    assert(count > 0);
    contest t = {
        .all = el_new(count, sizeof(candidate)), .count = count, .gates = gates, .err = err};
    bool ok = t.all || el_fail_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        t.all[i].run = &runs[i];
        if (gates->incumbent && strcmp(gates->incumbent, runs[i].name) == 0)
            t.incumbent = &t.all[i];
        ok = ev_pair(&t.all[i].cases, runs, &runs[i], err) &&
             ev_score_run(&t.all[i].scores, &runs[i], NULL, gates->threshold, err);
    }
    ok = ok && (t.incumbent || !gates->incumbent ||
                el_config_file_fail(
                    &gates->file, el_json_get(gates->file.root, "incumbent"),
                    "the incumbent \"%.100s\" is none of the candidates, such as \"%.100s\"",
                    gates->incumbent, runs->name));
    for (size_t i = 0; ok && i < count; i++)
        ok = try_gates(&t, &t.all[i]);
    if (ok)
        choose(&t);
    ok = ok && put_contest(out, &t);
    *passed = t.chosen;
    for (size_t i = 0; t.all && i < count; i++) {
        free(t.all[i].cases);
        el_buffer_free(&t.all[i].gates);
        el_buffer_free(&t.all[i].faults);
    }
    free(t.all);
    return ok;
}
