#include "workbench/batch/twins.h"

#include "base/map.h"
#include "kit/common/errors.h"

/* Gives the question's JSON without its id. A model may read the id in place of missing
 * instructions, so a question that has none gets an empty text. */
static bool read_wording(el_str *wording, const el_question_ref *q, el_arena *arena, el_error *err)
{
    eligo_questions *alone = NULL;
    eligo_error *error = NULL;
    char *instructions = NULL, *json = NULL;
    el_buffer start = {0};
    el_put(&start, "{");
    el_put_json_key(&start, q->id);
    bool ok =
        el_buffer_ok(&start, err) &&
        el_check(eligo_questions_instructions(q->set, q->index, &instructions, &error), &error,
                 err) &&
        el_check(eligo_questions_select(&alone, q->set, &q->index, NULL, 1, &error), &error, err) &&
        el_check(eligo_questions_json(alone, &json, &error), &error, err);
    if (ok && *instructions) {
        *wording = el_str_of(json + start.size);
        wording->data = el_arena_copy(arena, *wording);
        ok = wording->data || el_fail_memory(err);
    }
    el_buffer_free(&start);
    eligo_string_free(json);
    eligo_string_free(instructions);
    eligo_questions_free(alone);
    return ok;
}

bool bt_find_twins(size_t *first, const eligo_questions *questions, const bool *among,
                   const el_description *decider, el_error *err)
{
    const size_t count = eligo_questions_count(questions);
    for (size_t i = 0; i < count; i++)
        first[i] = i;
    /* Nothing says what a server does with an id, and each id may have a head of its own. */
    if (decider->joint || decider->remote || el_is_or_has(decider, EL_LEARNED))
        return true;
    el_arena arena = {0};
    el_map firsts = {0}; /* by wording */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const el_question_ref q = el_question_at(questions, i);
        el_str wording = {0};
        if (among && !among[i])
            continue;
        ok = read_wording(&wording, &q, &arena, err);
        if (ok && wording.size) {
            first[i] = el_map_add(&firsts, wording, i);
            ok = first[i] != SIZE_MAX || el_fail_memory(err);
        }
    }
    el_map_free(&firsts);
    el_arena_free(&arena);
    return ok;
}
