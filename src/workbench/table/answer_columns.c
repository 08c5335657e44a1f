#include "workbench/table/answer_columns.h"

#include <string.h>

#define PREFIX "eligo_" /* of a name that the input had already */

typedef struct {
    const el_json *record;
    el_map last_named; /* by bare name: the last member that has it */
    el_map answers;    /* by the id of a question that was answered: its first probability */
    size_t first_probability;
} finder;

static el_str bare_name(const el_json *record, size_t index)
{
    el_str name = el_json_key(record, index);
    while (el_str_starts(name, PREFIX))
        name = (el_str){name.data + strlen(PREFIX), name.size - strlen(PREFIX)};
    return name;
}

/* Its data is NULL unless the name has that ending. */
static el_str before(el_str name, const char *ending)
{
    return el_str_ends(name, ending) ? (el_str){name.data, name.size - strlen(ending)}
                                     : (el_str){0};
}

/* Users' own tables have pairs such as churn and churn_probability too. So the id must be a
 * question's, or "error" must follow. */
static bool find_answers(finder *f, const eligo_questions *question_set)
{
    tb_name_index questions = {0};
    bool ok = tb_index_questions(&questions, question_set);
    const size_t error = el_map_get(&f->last_named, el_str_of("error"));
    for (size_t i = 0; ok && i < f->record->count; i++) {
        const el_str id = before(bare_name(f->record, i), "_probability");
        if (!id.data || el_map_get(&f->last_named, id) == SIZE_MAX ||
            (tb_look_up(&questions, id) == SIZE_MAX && (error == SIZE_MAX || error < i)))
            continue;
        ok = el_map_add(&f->answers, id, i) != SIZE_MAX;
        f->first_probability = el_min(f->first_probability, i);
    }
    tb_name_index_free(&questions);
    return ok;
}

static bool is_answer(const finder *f, el_str id)
{
    return id.data && el_map_get(&f->answers, id) != SIZE_MAX;
}

static bool was_added_by_batch(const finder *f, size_t index)
{
    const el_str name = bare_name(f->record, index);
    if (is_answer(f, name) || is_answer(f, before(name, "_probability")))
        return true;
    if (index < f->first_probability) /* there, any of the other names is the input's own */
        return false;
    for (size_t at = 0; at < name.size; at++)
        if (name.data[at] == ':' && is_answer(f, (el_str){name.data, at}))
            return true;
    return is_answer(f, before(name, "_score")) || is_answer(f, before(name, "_stage")) ||
           el_is_listed(NULL, "action, queue, fallback, error", name);
}

/* A column after the last added one is a person's note, unless the input's were moved there. */
static void mark(tb_answer_columns *found, const finder *f)
{
    size_t end = 0;
    for (size_t i = 0; i < f->record->count; i++) {
        found->is_added[i] = was_added_by_batch(f, i);
        found->count += found->is_added[i];
        if (found->is_added[i])
            end = i + 1;
    }
    const size_t error = el_map_get(&f->last_named, el_str_of("error"));
    if (error != SIZE_MAX && found->is_added[error])
        found->error = error;
    for (size_t i = end; !found->is_added[0] && i < f->record->count; i++)
        found->is_added[i] = true;
}

bool tb_find_answer_columns(tb_answer_columns *found, const el_json *record,
                            const eligo_questions *question_set, el_error *err)
{
    finder f = {.record = record, .first_probability = SIZE_MAX};
    *found =
        (tb_answer_columns){.is_added = el_new(record->count, sizeof(bool)), .error = SIZE_MAX};
    bool ok = found->is_added != NULL;
    for (size_t i = 0; ok && i < record->count; i++) {
        size_t *last = el_map_at(&f.last_named, bare_name(record, i));
        ok = last != NULL;
        if (ok)
            *last = i;
    }
    ok = ok && find_answers(&f, question_set);
    if (ok && f.answers.count)
        mark(found, &f);
    el_map_free(&f.answers);
    el_map_free(&f.last_named);
    return ok || el_fail_memory(err);
}

void tb_answer_columns_free(tb_answer_columns *found)
{
    free(found->is_added);
}
