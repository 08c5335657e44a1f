#include "protocol/request.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "protocol/media_refs.h"

const char *el_question_type_name(eligo_question_type type)
{
    static const char names[][8] = {"noul", "choice", "score"};
    return names[type];
}

bool el_blame(el_error *err, const el_question *question, const char *field)
{
    if (question) {
        snprintf(err->question, sizeof err->question, "%s", question->id.data);
        snprintf(err->field, sizeof err->field, "questions.%.200s%s%s", question->id.data,
                 *field ? "." : "", field);
    } else {
        snprintf(err->field, sizeof err->field, "%s", field);
    }
    /* Either may have been cut inside a character. */
    err->question[el_utf8_valid_size(el_str_of(err->question))] = '\0';
    err->field[el_utf8_valid_size(el_str_of(err->field))] = '\0';
    return el_fail_in(err, "%s", err->field);
}

static size_t depth_of(const el_json *value)
{
    const size_t count =
        el_json_size(value, EL_JSON_ARRAY) + 2 * el_json_size(value, EL_JSON_OBJECT);
    size_t deepest = 0;
    for (size_t i = 0; i < count; i++)
        deepest = el_max(deepest, depth_of(&value->items[i]));
    return deepest + (el_json_is(value, EL_JSON_ARRAY) || el_json_is(value, EL_JSON_OBJECT));
}

static bool check_depth(const el_json *content, const el_question *question, const char *field,
                        el_error *err)
{
    if (depth_of(content) <= EL_MAX_CONTENT_DEPTH)
        return true;
    (void)el_refuse(err, question, field, "nested more than %d levels deep", EL_MAX_CONTENT_DEPTH);
    err->limit = EL_MAX_CONTENT_DEPTH;
    return false;
}

/* Refuses duplicate keys, since all but one would be silently ignored. */
static bool check_unique(const el_json *object, const el_question *question, const char *field,
                         el_error *err)
{
    size_t i;
    if (!el_json_find_repeat(object, &i))
        return el_fail_memory(err);
    return i == object->count || el_refuse(err, question, field, "\"%.*s\" is given twice",
                                           EL_SHOW(el_json_key(object, i)));
}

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

static bool read_options(el_request *request, el_question *q, const el_json *object, el_error *err)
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
    q->options = el_arena_new(&request->arena, el_max(q->option_count, 2), sizeof *q->options);
    if (!q->options)
        return el_fail_memory(err);

    if (q->type == ELIGO_SCORE)
        read_levels(q, given);
    else if (given && !read_named(q, given, field, err))
        return false;
    if (q->type == ELIGO_NOUL && !normalize_outcomes(q, field, err))
        return false;
    for (size_t i = 0; i < q->option_count; i++)
        if (!check_depth(q->options[i].description, q, field, err))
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

static bool read_question(el_request *request, el_question *q, const el_json *object, el_error *err)
{
    if (!q->id.size)
        return el_refuse(err, NULL, "questions", "a question's id cannot be empty");
    if (object->type != EL_JSON_OBJECT)
        return el_refuse(err, q, "", "a question is an object with a \"type\", but got %s",
                         el_json_kind(object));
    q->instructions = el_json_get(object, "instructions");
    if (!check_unique(object, q, "", err) || !read_type(q, el_json_get(object, "type"), err) ||
        !check_depth(q->instructions, q, "instructions", err) ||
        !read_options(request, q, object, err))
        return false;
    q->first_option = request->option_count;
    request->option_count += q->option_count;
    return true;
}

static bool read_questions(el_request *request, const el_json *questions, el_error *err)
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
    if (!check_unique(questions, NULL, "questions", err))
        return false;
    request->questions = el_arena_new(&request->arena, questions->count, sizeof(el_question));
    if (!request->questions)
        return el_fail_memory(err);
    request->given_questions = questions;
    request->question_count = questions->count;
    for (size_t i = 0; i < questions->count; i++) {
        request->questions[i].id = el_json_key(questions, i);
        if (!read_question(request, &request->questions[i], el_json_value(questions, i), err))
            return false;
    }
    return true;
}

bool el_request_parse(el_request *request, el_str json, bool has_media, el_error *err)
{
    const el_json *root;
    *request = (el_request){0};
    if (json.size > EL_MAX_REQUEST_BYTES)
        return el_fail_over(err, ELIGO_ERR_TOO_LONG, EL_MAX_REQUEST_BYTES,
                            "the request has %zu bytes; the limit is 48 MiB", json.size);
    if (!el_json_parse(&root, &request->arena, json, ELIGO_ERR_REQUEST, err))
        return false;
    if (root->type != EL_JSON_OBJECT)
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "a request is an object with \"state\" and \"questions\", but got %s",
                       el_json_kind(root));
    if (!check_unique(root, NULL, "request", err))
        return false;
    request->state = el_json_get(root, "state");
    if (!check_depth(request->state, NULL, "state", err) ||
        !read_questions(request, el_json_get(root, "questions"), err) ||
        !el_read_media_refs(request, root, err) || !el_read_assets(request, root, err))
        return false;
    return request->state || request->media_ref_count || has_media ||
           el_refuse(err, NULL, "state", "is missing; give text, any JSON value, or null");
}

bool el_questions_parse(el_request *request, el_str questions, el_error *err)
{
    const el_json *root;
    *request = (el_request){0};
    return el_json_parse(&root, &request->arena, questions, ELIGO_ERR_REQUEST, err) &&
           read_questions(request, root, err);
}

void el_request_free(el_request *request)
{
    el_arena_free(&request->arena);
    free(request->media_refs);
    *request = (el_request){0};
}
