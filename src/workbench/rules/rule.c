#include "workbench/rules/rule.h"

#include "protocol/reply.h"
#include "workbench/table/names.h"

static bool is_bounded(rl_range r)
{
    return r.low_end || r.high_end;
}

static bool is_within(rl_range r, double value)
{
    return (!r.low_end || value > r.low || (r.low_end == RL_CLOSED && value == r.low)) &&
           (!r.high_end || value < r.high || (r.high_end == RL_CLOSED && value == r.high));
}

static bool refuse_question(const eligo_questions *question_set, el_str name, el_error *err)
{
    el_buffer names = {0};
    for (size_t i = 0; i < eligo_questions_count(question_set); i++)
        el_putf(&names, "%s%.*s", i ? ", " : "", EL_SHOW(el_question_at(question_set, i).id));
    el_error_set(err, ELIGO_ERR_ARGUMENT, "there is no question \"%.*s\"%s%.600s", EL_SHOW(name),
                 names.size ? ", only " : "", el_buffer_str(&names).data);
    el_buffer_free(&names);
    return false;
}

bool rl_check(const rl_rule *rule, const eligo_questions *question_set, el_error *err)
{
    for (const rl_rule *part = rule->first; part; part = part->next)
        if (!rl_check(part, question_set, err))
            return false;
    if (rule->kind != RL_TEST)
        return true;
    const size_t index = tb_question_named(question_set, rule->question);
    if (index == SIZE_MAX)
        return refuse_question(question_set, rule->question, err);
    const el_question_ref q = el_question_at(question_set, index);
    const size_t max_value = q.type == ELIGO_SCORE && !rule->label.data ? q.option_count - 1 : 1;
    if (rule->label.data && tb_option_named(&q, rule->label) == SIZE_MAX)
        return tb_refuse_option(&q, rule->label, err);
    if (!rule->label.data && !is_bounded(rule->range) && q.type != ELIGO_NOUL)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "\"%.*s\" is a %s, so it needs %s", EL_SHOW(q.id),
                       el_question_type_name(q.type),
                       q.type == ELIGO_CHOICE ? "one of its options, as in \"team is billing\""
                                              : "a bound, as in \"mood over 1.5\"");
    return (rule->range.low <= (double)max_value && rule->range.high <= (double)max_value) ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "a bound on \"%.*s\" is from 0 to %zu", EL_SHOW(q.id),
                   max_value);
}

static rl_truth test(const rl_rule *rule, const eligo_questions *question_set,
                     const double *const *answers)
{
    const size_t index = tb_question_named(question_set, rule->question);
    const double *p = index == SIZE_MAX ? NULL : answers[index];
    if (!p && rule->on_error == RL_STAYS_UNKNOWN)
        return RL_UNKNOWN;
    if (!p)
        return rule->on_error == RL_MATCHES ? RL_TRUE : RL_FALSE;
    const el_question_ref q = el_question_at(question_set, index);
    const size_t winner = el_winner(p, q.option_count);
    bool holds;
    if (rule->label.data || q.type == ELIGO_CHOICE)
        holds = (!rule->label.data || tb_option_named(&q, rule->label) == winner) &&
                is_within(rule->range, p[winner]);
    else if (q.type == ELIGO_SCORE)
        holds = is_within(rule->range, el_expected_level(p, q.option_count));
    else
        holds = is_bounded(rule->range) ? is_within(rule->range, p[1]) : p[1] >= 0.5;
    return holds ? RL_TRUE : RL_FALSE;
}

rl_truth rl_evaluate(const rl_rule *rule, const eligo_questions *question_set,
                     const double *const *answers)
{
    if (rule->kind == RL_TEST)
        return test(rule, question_set, answers);
    rl_truth whole = rule->kind == RL_AND ? RL_TRUE : RL_FALSE;
    for (const rl_rule *part = rule->first; part; part = part->next) {
        const rl_truth truth = rl_evaluate(part, question_set, answers);
        if (rule->kind == RL_AND ? truth < whole : truth > whole)
            whole = truth;
    }
    return rule->kind == RL_NOT ? RL_TRUE - whole : whole;
}

size_t rl_next_question(const rl_rule *rule, const eligo_questions *question_set,
                        const double *const *answers)
{
    if (rl_evaluate(rule, question_set, answers) != RL_UNKNOWN)
        return SIZE_MAX;
    if (rule->kind == RL_TEST)
        return tb_question_named(question_set, rule->question);
    size_t next = SIZE_MAX;
    for (const rl_rule *part = rule->first; part && next == SIZE_MAX; part = part->next)
        next = rl_next_question(part, question_set, answers);
    return next;
}

void rl_mark_questions(bool *used, const rl_rule *rule, const eligo_questions *question_set)
{
    if (rule->kind == RL_TEST && tb_question_named(question_set, rule->question) != SIZE_MAX)
        used[tb_question_named(question_set, rule->question)] = true;
    for (const rl_rule *part = rule->first; part; part = part->next)
        rl_mark_questions(used, part, question_set);
}
