/* A rules file: lines of "CONDITION: QUEUE", as a mapping or a list of them. */
#include "workbench/rules/rule.h"
#include "workbench/table/names.h"

enum { VERSION = 1 };

static bool add(rl_queues *q, const el_json *mapping, size_t i)
{
    el_config_file *config = &q->file;
    const el_json *condition = &mapping->items[2 * i];
    const el_str text = el_json_str(condition);
    if (el_str_is(text, "version") && el_json_is(condition + 1, EL_JSON_INTEGER))
        return el_check_version(config, mapping, VERSION);
    if (q->count && !q->queues[q->count - 1].rule)
        return el_config_file_fail(config, condition,
                                   "no row gets beyond \"else\"; put this line above it");
    q->queues[q->count].source = condition;
    const bool ok =
        (el_str_is_nocase(text, "else") ||
         rl_parse(&q->queues[q->count].rule, config, condition)) &&
        el_take_text(config, mapping, text.data, &q->queues[q->count].name) &&
        (q->queues[q->count].name ||
         el_config_file_fail(config, condition, "a queue's name must follow the colon"));
    q->count += ok;
    return ok;
}

static bool read_lines(rl_queues *q)
{
    el_config_file *config = &q->file;
    const bool list = config->root->type == EL_JSON_ARRAY;
    const el_json *mappings = list ? config->root->items : config->root;
    const size_t count = list ? config->root->count : 1;
    size_t capacity = 0;
    for (size_t m = 0; m < count; m++) {
        if (mappings[m].type != EL_JSON_OBJECT)
            return el_config_file_fail(
                config, &mappings[m],
                "a rule is \"CONDITION: QUEUE\", such as \"visible under 0.6: ask again\"");
        capacity += mappings[m].count;
    }
    q->queues = el_config_file_new(config, capacity, sizeof *q->queues);
    bool ok = q->queues;
    for (size_t m = 0; m < count; m++)
        for (size_t i = 0; ok && i < mappings[m].count; i++)
            ok = add(q, &mappings[m], i);
    return ok && (q->count || el_config_file_fail(config, NULL, "it has no rules"));
}

bool rl_queues_open(rl_queues *q, const char *path, el_error *err)
{
    *q = (rl_queues){0};
    return el_config_file_open(&q->file, path, err) && read_lines(q);
}

bool rl_queues_parse(rl_queues *q, const char *name, el_str text, el_error *err)
{
    *q = (rl_queues){0};
    return el_config_file_parse(&q->file, name, text, err) && read_lines(q);
}

void rl_queues_close(rl_queues *q)
{
    el_config_file_close(&q->file);
}

bool rl_queues_check(const rl_queues *q, const eligo_questions *question_set, el_error *err)
{
    el_config_file file = q->file;
    file.err = err;
    for (size_t i = 0; i < q->count; i++)
        if (q->queues[i].rule && !rl_check(q->queues[i].rule, question_set, true, err))
            return el_config_file_blame(&file, q->queues[i].source);
    return true;
}

void rl_queues_mark_questions(bool *used, const rl_queues *q, const eligo_questions *question_set)
{
    for (size_t i = 0; i < q->count && q->queues[i].rule; i++)
        rl_mark_questions(used, q->queues[i].rule, question_set);
}

const char *rl_queue_for(const rl_queues *q, const eligo_questions *question_set,
                         const double *const *answers, const el_json *record)
{
    for (size_t i = 0; i < q->count; i++)
        if (!q->queues[i].rule ||
            rl_evaluate(q->queues[i].rule, question_set, answers, record) == RL_TRUE)
            return q->queues[i].name;
    return NULL;
}

size_t rl_queues_next_question(const rl_queues *q, const eligo_questions *question_set,
                               const double *const *answers, const el_json *record)
{
    for (size_t i = 0; i < q->count && q->queues[i].rule; i++)
        if (rl_evaluate(q->queues[i].rule, question_set, answers, record) != RL_FALSE)
            return rl_next_question(q->queues[i].rule, question_set, answers, record);
    return SIZE_MAX;
}

bool rl_queues_check_record(const rl_queues *q, const eligo_questions *question_set,
                            const el_json *record, bool is_header, el_error *err)
{
    el_config_file file = q->file;
    file.err = err;
    for (size_t i = 0; i < q->count && q->queues[i].rule; i++)
        if (!rl_check_record(q->queues[i].rule, question_set, record, is_header, err))
            return is_header && el_config_file_blame(&file, q->queues[i].source);
    return true;
}

bool rl_queues_read_columns(const rl_queues *q, const eligo_questions *question_set)
{
    const el_json no_columns = el_json_of_members(NULL, 0);
    return !rl_queues_check_record(q, question_set, &no_columns, true, &(el_error){0});
}

bool rl_queue_of_result(const char **queue, const rl_queues *q, const eligo_result *result,
                        const el_json *record, el_error *err)
{
    const eligo_questions *questions = eligo_result_question_set(result);
    const size_t count = eligo_questions_count(questions);
    const double **answers = el_new(count, sizeof *answers);
    const bool ok = (answers || el_fail_memory(err)) && rl_queues_check(q, questions, err) &&
                    rl_queues_check_record(q, questions, record, false, err);
    for (size_t i = 0; ok && i < count; i++)
        answers[i] = eligo_result_probabilities(result, i, NULL);
    *queue = ok ? rl_queue_for(q, questions, answers, record) : NULL;
    free(answers);
    return ok;
}

const char *rl_queue_named(const rl_queues *q, el_str name)
{
    for (size_t i = 0; i < q->count; i++)
        if (tb_same_name(el_str_of(q->queues[i].name), name))
            return q->queues[i].name;
    return NULL;
}
