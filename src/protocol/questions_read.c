/* Checks a "questions" object, and reads it into a set. */
#include <assert.h>
#include <string.h>

#include "protocol/refusal.h"

/* ---- Options ---- */

/* An object of name: description, or a list of {"key": name, "description": description}. */
static bool read_named(el_question *q, const el_json *given, const char *field, el_error *err)
{
    for (size_t i = 0; i < q->option_count; i++) {
        el_option *option = &q->options[i];
        if (given->type == EL_JSON_OBJECT) {
            *option = (el_option){el_json_key(given, i), el_json_value(given, i)};
        } else {
            const el_json *key = el_json_get(&given->items[i], "key");
            if (!el_json_is(key, EL_JSON_STRING))
                return el_refuse(err, q, field, "item %zu must be an object with a string \"key\"",
                                 i);
            *option = (el_option){el_json_str(key), el_json_get(&given->items[i], "description")};
        }
        for (size_t earlier = 0; earlier < i; earlier++)
            if (el_str_equal(q->options[earlier].key, option->key))
                return el_refuse(err, q, field, "\"%.*s\" is given twice", EL_SHOW(option->key));
    }
    return true;
}

static void read_levels(el_question *q, const el_json *given)
{
    static const char numbers[EL_MAX_LEVELS][2] = {"0", "1", "2", "3", "4",
                                                   "5", "6", "7", "8", "9"};
    assert(q->option_count <= EL_MAX_LEVELS);
    for (size_t i = 0; i < q->option_count; i++)
        q->options[i] = (el_option){el_str_of(numbers[i]), el_json_at(given, i)};
}

/* Reduces a noul's options to false and true, in that order. Other keys are ignored like any
 * unknown member, but a near miss such as "yes" or "True" is refused. */
static bool normalize_outcomes(el_question *q, const char *field, el_error *err)
{
    el_option outcomes[2] = {{el_str_of("false"), NULL}, {el_str_of("true"), NULL}};
    for (size_t i = 0; i < q->option_count; i++) {
        const el_str key = q->options[i].key;
        const bool yes = el_str_is_nocase(key, "true") || el_str_is_nocase(key, "yes");
        if (!yes && !el_str_is_nocase(key, "false") && !el_str_is_nocase(key, "no"))
            continue;
        if (!el_str_equal(key, outcomes[yes].key))
            return el_refuse(err, q, field, "a noul has no outcome \"%.*s\"; write \"%s\"",
                             EL_SHOW(key), outcomes[yes].key.data);
        outcomes[yes] = q->options[i];
    }
    memcpy(q->options, outcomes, sizeof outcomes);
    q->option_count = 2;
    return true;
}

/* Finds the member that holds the options, and checks its type. */
static bool find_options(const el_question *q, const el_json *object, const el_json **given,
                         const char **field, el_error *err)
{
    const char *list = q->type == ELIGO_SCORE ? "levels" : "choices";
    const bool listed = !el_json_is_nothing(el_json_get(object, list));
    if (listed && !el_json_is_nothing(el_json_get(object, "criteria")))
        return el_refuse(err, q, list, "give either \"%s\" or \"criteria\", not both", list);
    *field = listed ? list : "criteria";
    *given = el_json_get(object, *field);
    if (el_json_is(*given, listed || q->type == ELIGO_SCORE ? EL_JSON_ARRAY : EL_JSON_OBJECT) ||
        (q->type == ELIGO_NOUL && el_json_is_nothing(*given)))
        return true;
    const char *wanted;
    if (q->type == ELIGO_SCORE)
        wanted = "an array of levels, lowest first";
    else if (listed)
        wanted = "an array of {\"key\", \"description\"}";
    else if (q->type == ELIGO_CHOICE)
        wanted = "an object like {\"name\": \"description\", \"other\": null}";
    else
        wanted = "an object with \"true\" and \"false\", or none";
    return el_refuse(err, q, *field, "a %s needs %s, but got %s", el_question_type_name(q->type),
                     wanted, el_json_kind(*given));
}

static bool read_options(el_question_set *set, el_question *q, const el_json *object, el_error *err)
{
    const size_t max_count = q->type == ELIGO_SCORE ? EL_MAX_LEVELS : EL_MAX_OPTIONS;
    const el_json *given;
    const char *field;
    if (!find_options(q, object, &given, &field, err))
        return false;
    q->option_count = given ? given->count : 0;
    if (q->option_count > max_count || (!q->option_count && q->type != ELIGO_NOUL)) {
        (void)el_refuse(err, q, field, "a %s needs 1 to %zu %s, but got %zu",
                        el_question_type_name(q->type), max_count,
                        q->type == ELIGO_SCORE ? "levels" : "options", q->option_count);
        err->limit = max_count;
        return false;
    }
    q->options = el_arena_new(&set->arena, el_max(q->option_count, 2), sizeof *q->options);
    if (!q->options)
        return el_fail_memory(err);

    if (q->type == ELIGO_SCORE)
        read_levels(q, given);
    else if (given && !read_named(q, given, field, err))
        return false;
    if (q->type == ELIGO_NOUL && !normalize_outcomes(q, field, err))
        return false;
    for (size_t i = 0; i < q->option_count; i++)
        if (!el_check_depth(q->options[i].description, q, field, err))
            return false;
    return true;
}

/* ---- Questions ---- */

static bool read_type(el_question *q, const el_json *value, el_error *err)
{
    const el_str name = el_json_str(value);
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++) {
        q->type = type;
        if (el_str_is(name, el_question_type_name(type)))
            return true;
    }
    if (el_str_is(name, "box") || el_str_is(name, "track") || el_str_is(name, "span") ||
        el_str_is(name, "set"))
        return el_refuse(err, q, "type",
                         "the model does not answer \"%s\" questions, only noul, choice and score",
                         name.data);
    if (el_json_is(value, EL_JSON_STRING))
        return el_refuse(err, q, "type",
                         "must be noul (yes or no), choice or score, but got \"%.*s\"",
                         EL_SHOW(name));
    return el_refuse(err, q, "type", "must be \"noul\", \"choice\" or \"score\", but got %s",
                     el_json_kind(value));
}

static bool read_question(el_question_set *set, el_question *q, const el_json *object,
                          el_error *err)
{
    if (!q->id.size)
        return el_refuse(err, NULL, "questions", "a question's id cannot be empty");
    if (object->type != EL_JSON_OBJECT)
        return el_refuse(err, q, "", "a question is an object with a \"type\", but got %s",
                         el_json_kind(object));
    q->given = object;
    q->instructions = el_json_get(object, "instructions");
    if (!el_check_unique(object, q, "", err) || !read_type(q, el_json_get(object, "type"), err) ||
        !el_check_depth(q->instructions, q, "instructions", err) ||
        !read_options(set, q, object, err))
        return false;
    q->first_option = set->option_count;
    set->option_count += q->option_count;
    return true;
}

static bool read_questions(el_question_set *set, const el_json *questions, el_error *err)
{
    if (!el_json_is(questions, EL_JSON_OBJECT))
        return el_refuse(err, NULL, "questions", "must be an object of id: question, but got %s",
                         el_json_kind(questions));
    if (!questions->count || questions->count > EL_MAX_QUESTIONS) {
        (void)el_refuse(err, NULL, "questions", "a request needs 1 to %d questions, but got %u",
                        EL_MAX_QUESTIONS, (unsigned)questions->count);
        err->limit = EL_MAX_QUESTIONS;
        return false;
    }
    if (!el_check_unique(questions, NULL, "questions", err))
        return false;
    set->questions = el_arena_new(&set->arena, questions->count, sizeof(el_question));
    if (!set->questions)
        return el_fail_memory(err);
    set->count = questions->count;
    for (size_t i = 0; i < questions->count; i++) {
        set->questions[i].id = el_json_key(questions, i);
        if (!read_question(set, &set->questions[i], el_json_value(questions, i), err))
            return false;
    }
    return true;
}

bool el_question_set_read(el_question_set **out, const el_json *questions, el_error *err)
{
    el_question_set *set = el_question_set_new();
    const el_json *copy = NULL;
    const bool ok = (set || el_fail_memory(err)) &&
                    (el_json_copy(&copy, questions, &set->arena) || el_fail_memory(err)) &&
                    read_questions(set, copy, err);
    if (!ok)
        el_question_set_release(set);
    *out = ok ? set : NULL;
    return ok;
}

bool el_check_question(const el_json *member, el_error *err)
{
    const el_json alone = el_json_of_members(member, 1);
    el_question_set set = {0};
    const bool ok = read_questions(&set, &alone, err);
    el_arena_free(&set.arena);
    return ok;
}
