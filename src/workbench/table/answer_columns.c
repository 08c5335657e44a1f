#include "workbench/table/answer_columns.h"

#include <string.h>

/* Names are compared as tb_put_folded() gives them, which has a space for an underscore. */
#define PREFIX "eligo " /* of a name that the input had already */

typedef struct {
    el_str *names; /* by member: folded, and without the prefix */
    size_t count;
    el_map last_named; /* by name: the member that got it last, so with the most prefixes */
    el_map answers;    /* by the id of a question that was answered: its first probability */
    size_t first_probability, error;
    el_arena arena;
} finder;

/* These are false when out of memory. */
static bool read_names(finder *f, const el_json *record)
{
    el_buffer folded = {0};
    f->names = el_arena_new(&f->arena, f->count, sizeof *f->names);
    bool ok = f->names != NULL;
    for (size_t i = 0; ok && i < f->count; i++) {
        el_buffer_cut(&folded, 0);
        tb_put_folded(&folded, el_json_key(record, i));
        el_str name = el_buffer_str(&folded);
        while (el_str_starts(name, PREFIX))
            name = (el_str){name.data + strlen(PREFIX), name.size - strlen(PREFIX)};
        f->names[i] = (el_str){el_arena_copy(&f->arena, name), name.size};
        size_t *last = el_map_at(&f->last_named, name);
        ok = last && f->names[i].data && !folded.failed;
        if (ok &&
            (*last == SIZE_MAX || el_json_key(record, i).size >= el_json_key(record, *last).size))
            *last = i;
    }
    f->error = el_map_get(&f->last_named, el_str_of("error"));
    el_buffer_free(&folded);
    return ok;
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
    for (size_t i = 0; ok && i < f->count; i++) {
        const el_str id = before(f->names[i], " probability");
        if (!id.data || el_map_get(&f->last_named, id) == SIZE_MAX ||
            (tb_look_up(&questions, id) == SIZE_MAX && (f->error == SIZE_MAX || f->error < i)))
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
    const el_str name = f->names[index];
    if (is_answer(f, name) || is_answer(f, before(name, " probability")))
        return true;
    /* Before the answers, the other names are the input's own, unless the columns were reordered.
     */
    if (index < f->first_probability && f->error > f->first_probability)
        return false;
    for (size_t at = 0; at < name.size; at++)
        if (name.data[at] == ':' && is_answer(f, (el_str){name.data, at}))
            return true;
    return is_answer(f, before(name, " score")) || is_answer(f, before(name, " stage")) ||
           (el_is_listed(NULL, "action, queue, answered by, fallback, error", name) &&
            el_map_get(&f->last_named, name) == index);
}

/* "error" ends what batch writes, so a column after it is a person's note, unless the input's own
 * were moved there. */
static void mark(tb_answer_columns *found, const finder *f)
{
    bool has_input_before = false;
    for (size_t i = 0; i < f->count; i++) {
        found->is_added[i] = was_added_by_batch(f, i);
        found->count += found->is_added[i];
        has_input_before |= i < f->error && !found->is_added[i] &&
                            !el_is_listed(NULL, "id, group, cluster", f->names[i]);
    }
    if (f->error == SIZE_MAX || !found->is_added[f->error])
        return;
    found->error = f->error;
    for (size_t i = f->error; has_input_before && f->error > f->first_probability && i < f->count;
         i++)
        found->is_added[i] = true;
}

bool tb_find_answer_columns(tb_answer_columns *found, const el_json *record,
                            const eligo_questions *question_set, el_error *err)
{
    finder f = {.count = record->count, .first_probability = SIZE_MAX};
    *found = (tb_answer_columns){.is_added = el_new(f.count, sizeof(bool)), .error = SIZE_MAX};
    const bool ok = found->is_added && read_names(&f, record) && find_answers(&f, question_set);
    if (ok && f.answers.count)
        mark(found, &f);
    el_map_free(&f.answers);
    el_map_free(&f.last_named);
    el_arena_free(&f.arena);
    return ok || el_fail_memory(err);
}

void tb_answer_columns_free(tb_answer_columns *found)
{
    free(found->is_added);
}
