#include "workbench/rules/rule.h"

#include "base/number.h"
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

/* ---- Columns ---- */

#define COLUMN "column "

/* Its data is NULL unless the test is about a column. */
static el_str column_of(const rl_rule *rule, const eligo_questions *question_set)
{
    const size_t prefix = strlen(COLUMN);
    const el_str name = rule->question;
    if (rule->kind != RL_TEST || name.size <= prefix ||
        !el_str_is_nocase((el_str){name.data, prefix}, COLUMN) ||
        tb_question_named(question_set, name) != SIZE_MAX)
        return (el_str){0};
    return (el_str){name.data + prefix, name.size - prefix};
}

/* As text, which is empty if there is none. */
static el_str cell_of(const el_json *record, el_str column)
{
    const size_t index = tb_index_of(record, column);
    const el_json *value = index == SIZE_MAX ? NULL : el_json_value(record, index);
    if (el_json_is(value, EL_JSON_TRUE) || el_json_is(value, EL_JSON_FALSE))
        return el_str_of(el_json_is(value, EL_JSON_TRUE) ? "true" : "false");
    const bool is_plain = value && value->type >= EL_JSON_INTEGER && value->type <= EL_JSON_STRING;
    return is_plain ? el_str_trim((el_str){value->text, value->count}) : el_str_of("");
}

static bool read_number(double *number, const el_json *record, el_str column)
{
    const el_str text = cell_of(record, column);
    const size_t sign = el_str_starts(text, "-");
    if (text.size && el_json_double(el_json_value(record, tb_index_of(record, column)), number))
        return true;
    if (!el_parse_real(number, (el_str){text.data + sign, text.size - sign}))
        return false;
    *number = sign ? -*number : *number;
    return true;
}

static rl_truth test_column(const rl_rule *rule, const el_json *record, el_str column)
{
    double number;
    const bool holds = rule->label.data
                           ? tb_same_name(cell_of(record, column), rule->label)
                           : read_number(&number, record, column) && is_within(rule->range, number);
    return holds ? RL_TRUE : RL_FALSE;
}

bool rl_check_record(const rl_rule *rule, const eligo_questions *question_set,
                     const el_json *record, bool is_header, el_error *err)
{
    for (const rl_rule *part = rule->first; part; part = part->next)
        if (!rl_check_record(part, question_set, record, is_header, err))
            return false;
    const el_str column = column_of(rule, question_set);
    if (!column.data)
        return true;
    if (is_header)
        return tb_index_of(record, column) != SIZE_MAX ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "there is no column \"%.*s\"", EL_SHOW(column));
    const el_str cell = cell_of(record, column);
    return rule->label.data || !cell.size || read_number(&(double){0}, record, column) ||
           el_fail(err, ELIGO_ERR_REQUEST,
                   "the column \"%.*s\" holds \"%.*s\", and a rule needs a number such as 1200.50",
                   EL_SHOW(column), EL_SHOW(cell));
}

/* ---- Questions ---- */

bool rl_check(const rl_rule *rule, const eligo_questions *question_set, bool has_columns,
              el_error *err)
{
    for (const rl_rule *part = rule->first; part; part = part->next)
        if (!rl_check(part, question_set, has_columns, err))
            return false;
    if (rule->kind != RL_TEST)
        return true;
    if (has_columns && column_of(rule, question_set).data)
        return !rule->label.data == is_bounded(rule->range) ||
               el_fail(
                   err, ELIGO_ERR_ARGUMENT,
                   "a column takes a text or a bound, as in \"column plan is gold\" or \"column "
                   "amount over 100\"");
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
                     const double *const *answers, const el_json *record)
{
    const el_str column = column_of(rule, question_set);
    if (column.data)
        return test_column(rule, record, column);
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
                     const double *const *answers, const el_json *record)
{
    if (rule->kind == RL_TEST)
        return test(rule, question_set, answers, record);
    rl_truth whole = rule->kind == RL_AND ? RL_TRUE : RL_FALSE;
    for (const rl_rule *part = rule->first; part; part = part->next) {
        const rl_truth truth = rl_evaluate(part, question_set, answers, record);
        if (rule->kind == RL_AND ? truth < whole : truth > whole)
            whole = truth;
    }
    return rule->kind == RL_NOT ? RL_TRUE - whole : whole;
}

size_t rl_next_question(const rl_rule *rule, const eligo_questions *question_set,
                        const double *const *answers, const el_json *record)
{
    if (rl_evaluate(rule, question_set, answers, record) != RL_UNKNOWN)
        return SIZE_MAX;
    if (rule->kind == RL_TEST)
        return tb_question_named(question_set, rule->question);
    size_t next = SIZE_MAX;
    for (const rl_rule *part = rule->first; part && next == SIZE_MAX; part = part->next)
        next = rl_next_question(part, question_set, answers, record);
    return next;
}

void rl_mark_questions(bool *used, const rl_rule *rule, const eligo_questions *question_set)
{
    if (rule->kind == RL_TEST && tb_question_named(question_set, rule->question) != SIZE_MAX)
        used[tb_question_named(question_set, rule->question)] = true;
    for (const rl_rule *part = rule->first; part; part = part->next)
        rl_mark_questions(used, part, question_set);
}
