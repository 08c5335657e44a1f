/* OpenAI's questions as System One's: a predicate becomes a noul, a choice's values become its
 * options' names, and a level is described by its label. Each question's id is its index. */
#include "app/server/openai.h"

#include <stdio.h>

#include "protocol/reply.h"

/* ---- The request ---- */

static bool is_boolean(const el_json *value)
{
    return el_json_is(value, EL_JSON_TRUE) || el_json_is(value, EL_JSON_FALSE);
}

/* Writes a choice's value as an option's name. The boolean true and the string "true" both become
 * true, unless the choices have both: then the string's name keeps its quotes. Likewise for
 * false. */
static void put_key(el_buffer *out, const el_json *value, const el_json *choices)
{
    const el_str text = el_json_str(value);
    const el_json_type twin = el_str_is(text, "true") ? EL_JSON_TRUE : EL_JSON_FALSE;
    bool clashes = false;
    for (size_t i = 0; (el_str_is(text, "true") || el_str_is(text, "false")) && i < choices->count;
         i++)
        clashes |= el_json_is(el_json_get(&choices->items[i], "value"), twin);
    if (clashes)
        el_putf(out, "\"\\\"%s\\\"\"", text.data);
    else if (is_boolean(value))
        el_put(out, value->type == EL_JSON_TRUE ? "\"true\"" : "\"false\"");
    else
        el_put_json_string(out, text);
}

static bool put_choice(el_buffer *out, sv_exchange *x, const el_json *choice,
                       const el_json *choices, const char *field)
{
    const el_json *value = el_json_get(choice, "value");
    if (!el_json_is(value, EL_JSON_STRING) && !is_boolean(value))
        return sv_fail_field(x, field,
                             "each choice needs a \"value\" that is a string or a boolean");
    el_put(out, "{\"key\":");
    put_key(out, value, choices);
    el_put_member_json(out, el_str_of("description"), el_json_get(choice, "description"));
    el_put(out, "}");
    return true;
}

static bool put_level(el_buffer *out, sv_exchange *x, const el_json *level, const char *field)
{
    const el_json *label = el_json_get(level, "label"),
                  *description = el_json_get(level, "description");
    el_buffer text = {0};
    if (!el_json_is(label, EL_JSON_STRING) ||
        !(el_json_is_nothing(description) || description->type == EL_JSON_STRING))
        return sv_fail_field(
            x, field, "each level needs a \"label\", and may have a \"description\", as strings");
    el_put_str(&text, el_json_str(label));
    el_put(&text, el_json_str(description).size ? ": " : "");
    el_put_str(&text, el_json_str(description));
    el_put_json_string(out, el_buffer_str(&text));
    out->failed |= text.failed;
    el_buffer_free(&text);
    return true;
}

static bool put_question(el_buffer *out, sv_exchange *x, const el_json *question, const char *field)
{
    const el_str type = el_json_str(el_json_get(question, "type"));
    const el_json *instructions = el_json_get(question, "instructions");
    const bool predicate = el_str_is(type, "predicate"), choice = el_str_is(type, "choice");
    if (!predicate && !choice && !el_str_is(type, "score"))
        return sv_fail_field(x, field, "its type must be predicate, choice or score");
    el_putf(out, "{\"type\":\"%s\"%s", predicate ? "noul" : type.data,
            el_json_is_nothing(instructions) ? "" : ",\"instructions\":");
    bool ok = el_json_is_nothing(instructions) || sv_put_content(out, NULL, x, instructions, field);
    if (ok && !predicate) {
        const char *name = choice ? "choices" : "levels";
        const el_json *list = el_json_get(question, name);
        if (!el_json_is(list, EL_JSON_ARRAY) || list->count > EL_MAX_OPTIONS)
            return sv_fail_field(x, field, "it needs an array of up to %d \"%s\"",
                                 choice ? EL_MAX_OPTIONS : EL_MAX_LEVELS, name);
        el_putf(out, ",\"%s\":[", name);
        for (const el_json *item = list->items; ok && item < list->items + list->count; item++) {
            el_put_json_comma(out);
            ok = choice ? put_choice(out, x, item, list, field) : put_level(out, x, item, field);
        }
        el_put(out, "]");
    }
    el_put(out, "}");
    return ok;
}

static bool put_request(el_buffer *out, sv_exchange *x, const el_json *questions)
{
    if (!el_json_size(questions, EL_JSON_ARRAY))
        return sv_fail_field(x, "questions", "must be an array of one question or more");
    el_put(out, "{\"questions\":{");
    for (size_t i = 0; i < questions->count; i++) {
        char field[40];
        snprintf(field, sizeof field, "questions[%zu]", i);
        el_putf(out, "%s\"%zu\":", i ? "," : "", i);
        if (!put_question(out, x, &questions->items[i], field))
            return false;
    }
    el_put(out, "}");
    const bool ok = sv_put_input(out, x, el_json_get(x->root, "input"));
    el_put(out, "}");
    return ok;
}

/* ---- The reply ---- */

static void copy_member(el_buffer *out, const char *key, const el_json *value)
{
    el_put_member_json(out, el_str_of(key), value);
}

static void put_probabilities(el_buffer *out, const el_json *question, const eligo_result *result,
                              size_t index)
{
    size_t count;
    const double *p = eligo_result_probabilities(result, index, &count);
    const bool choice =
        eligo_questions_type(eligo_result_question_set(result), index) == ELIGO_CHOICE;
    const el_json *list = el_json_get(question, choice ? "choices" : "levels");
    const char *name = choice ? "value" : "label";
    if (choice)
        copy_member(out, "choice", el_json_get(&list->items[el_winner(p, count)], "value"));
    else
        el_put_member_double(out, "score", el_expected_level(p, count));
    el_put_member_double(out, "confidence", eligo_result_confidence(result, index));
    el_put(out, ",\"probabilities\":[");
    for (size_t i = 0; i < count; i++) {
        el_put_json_comma(out);
        el_put(out, "{");
        if (!choice)
            el_put_member_count(out, "value", i);
        copy_member(out, name, el_json_get(&list->items[i], name));
        el_put_member_double(out, "probability", p[i]);
        el_put(out, "}");
    }
    el_put(out, "]");
}

static void put_reply(el_buffer *out, const el_json *questions, const eligo_result *result)
{
    const double tokens = eligo_result_measure(result, ELIGO_INPUT_TOKENS);
    el_put(out, "{");
    el_put_member_text(out, "model", eligo_result_model(result));
    el_put(out, ",\"answers\":[");
    for (size_t i = 0; i < questions->count; i++) {
        const el_json *question = &questions->items[i];
        el_put_json_comma(out);
        el_put(out, "{");
        copy_member(out, "type", el_json_get(question, "type"));
        copy_member(out, "name", el_json_get(question, "name"));
        if (eligo_questions_type(eligo_result_question_set(result), i) == ELIGO_NOUL)
            el_put_member_double(out, "probability",
                                 eligo_result_probabilities(result, i, NULL)[1]);
        else
            put_probabilities(out, question, result, i);
        el_put(out, "}");
    }
    el_putf(out,
            "],\"usage\":{\"input_tokens\":%.0f,\"input_tokens_details\":{\"cached_tokens\":%.0f,"
            "\"cache_write_tokens\":0},\"output_tokens\":0,\"output_tokens_details\":{"
            "\"reasoning_tokens\":0},\"total_tokens\":%.0f}}",
            tokens, eligo_result_measure(result, ELIGO_CACHED_TOKENS), tokens);
}

bool sv_openai(sv_exchange *x)
{
    static const char *const foreign[] = {"state", "images", "videos", "files", "assets"};
    const el_json *questions = el_json_get(x->root, "questions");
    el_buffer json = {0};
    sv_entry entry = {0};
    x->dialect = SV_OPENAI;
    for (size_t i = 0; i < EL_COUNT(foreign); i++)
        if (el_json_truthy(el_json_get(x->root, foreign[i])))
            return sv_fail_field(
                x, foreign[i],
                "an array of questions means OpenAI's format, which has only \"input\"; "
                "for System One, give them as an object of id: question");
    const bool ok = put_request(&json, x, questions) && sv_entry_of(&entry, x, &json) &&
                    sv_decide(x, &entry, 1);
    if (ok)
        put_reply(&x->reply, questions, entry.result);
    eligo_result_free(entry.result);
    el_buffer_free(&json);
    return ok;
}
