#include "protocol/refusal.h"

#include <stdio.h>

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

bool el_check_depth(const el_json *content, const el_question *question, const char *field,
                    el_error *err)
{
    if (depth_of(content) <= EL_MAX_CONTENT_DEPTH)
        return true;
    (void)el_refuse(err, question, field, "nested more than %d levels deep", EL_MAX_CONTENT_DEPTH);
    err->limit = EL_MAX_CONTENT_DEPTH;
    return false;
}

bool el_check_unique(const el_json *object, const el_question *question, const char *field,
                     el_error *err)
{
    size_t i;
    if (!el_json_find_repeat(object, &i))
        return el_fail_memory(err);
    return i == object->count || el_refuse(err, question, field, "\"%.*s\" is given twice",
                                           EL_SHOW(el_json_key(object, i)));
}
