#include "protocol/questions.h"

const char *el_question_type_name(eligo_question_type type)
{
    static const char names[][8] = {"noul", "choice", "score"};
    return names[type];
}

el_question_set *el_question_set_new(void)
{
    el_question_set *set = el_new(1, sizeof *set);
    if (set)
        set->references = 1;
    return set;
}

el_question_set *el_question_set_hold(el_question_set *set)
{
    set->references++;
    return set;
}

void el_question_set_release(el_question_set *set)
{
    while (set && --set->references == 0) {
        el_question_set *source = set->source;
        el_arena_free(&set->arena);
        free(set->digest);
        free(set);
        set = source;
    }
}

/* ---- Selecting ---- */

static bool rotate(el_question *q, size_t first, el_arena *arena, el_error *err)
{
    if (q->type != ELIGO_CHOICE)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "\"%.*s\" is a %s, whose options have one order",
                       EL_SHOW(q->id), el_question_type_name(q->type));
    if (first >= q->option_count)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "\"%.*s\" has no option %zu", EL_SHOW(q->id),
                       first);
    el_option *options = el_arena_new(arena, q->option_count, sizeof *options);
    if (!options)
        return el_fail_memory(err);
    for (size_t i = 0; i < q->option_count; i++)
        options[i] = q->options[(first + i) % q->option_count];
    q->options = options;
    q->given = NULL;
    return true;
}

static bool select_questions(el_question_set *set, const size_t *indices,
                             const size_t *first_options, size_t count, el_error *err)
{
    const el_question_set *from = set->source;
    if (!count || count > from->count)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "select 1 to %zu questions, not %zu", from->count,
                       count);
    bool *taken = el_arena_new(&set->arena, from->count, sizeof *taken);
    set->questions = el_arena_new(&set->arena, count, sizeof *set->questions);
    if (!taken || !set->questions)
        return el_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const size_t index = indices ? indices[i] : i;
        el_question *q = &set->questions[i];
        if (index >= from->count)
            return el_fail(err, ELIGO_ERR_ARGUMENT, "there is no question %zu", index);
        if (taken[index])
            return el_fail(err, ELIGO_ERR_ARGUMENT, "question %zu is selected twice", index);
        taken[index] = true;
        *q = from->questions[index];
        q->first_option = set->option_count;
        set->option_count += q->option_count;
        if (first_options && first_options[i] && !rotate(q, first_options[i], &set->arena, err))
            return false;
    }
    set->count = count;
    return true;
}

bool el_question_set_select(el_question_set **out, el_question_set *from, const size_t *indices,
                            const size_t *first_options, size_t count, el_error *err)
{
    el_question_set *set = el_question_set_new();
    if (set)
        set->source = el_question_set_hold(from);
    const bool ok =
        (set || el_fail_memory(err)) && select_questions(set, indices, first_options, count, err);
    if (!ok)
        el_question_set_release(set);
    *out = ok ? set : NULL;
    return ok;
}

/* ---- Writing ---- */

static void put_reordered_choice(el_buffer *out, const el_question *q)
{
    el_put(out, "{\"type\":\"choice\"");
    if (q->instructions)
        el_put_member_json(out, el_str_of("instructions"), q->instructions);
    el_put(out, ",\"criteria\":{");
    for (size_t i = 0; i < q->option_count; i++)
        el_put_member_json(out, q->options[i].key, q->options[i].description);
    el_put(out, "}}");
}

void el_put_questions(el_buffer *out, const el_question_set *set)
{
    el_put(out, "{");
    for (const el_question *q = set->questions; q < set->questions + set->count; q++) {
        el_put_json_key(out, q->id);
        if (q->given)
            el_put_json(out, q->given, EL_JSON_AS_READ);
        else
            put_reordered_choice(out, q);
    }
    el_put(out, "}");
}
