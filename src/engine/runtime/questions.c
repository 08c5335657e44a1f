/* The handle for a set of questions. */
#include "base/system.h"
#include "engine/runtime/engine.h"

static eligo_status outcome(eligo_questions **questions, el_question_set *set, const el_error *err,
                            eligo_error **error)
{
    if (questions)
        *questions = el_questions_handle(set);
    return set ? ELIGO_OK : el_error_export(err, error);
}

eligo_status eligo_questions_parse(eligo_questions **questions, const char *json, size_t length,
                                   eligo_error **error)
{
    el_question_set *set = NULL;
    el_arena arena = {0};
    const el_json *root;
    el_error err;
    fenv_t host;
    el_float_enter(&host);
    if (((questions && json) || el_fail_null(&err)) && el_check_request_size(length, &err) &&
        el_json_parse(&root, &arena, (el_str){json, length}, ELIGO_ERR_REQUEST, &err))
        el_question_set_read(&set, root, &err);
    el_float_leave(&host);
    el_arena_free(&arena);
    return outcome(questions, set, &err, error);
}

eligo_status eligo_questions_select(eligo_questions **questions, const eligo_questions *from,
                                    const size_t *indices, const size_t *first_options,
                                    size_t count, eligo_error **error)
{
    el_question_set *set = NULL;
    el_error err;
    if ((questions && from) || el_fail_null(&err))
        el_question_set_select(&set, el_question_set_of(from), indices, first_options, count, &err);
    return outcome(questions, set, &err, error);
}

eligo_questions *eligo_questions_hold(const eligo_questions *questions)
{
    return questions ? el_questions_handle(el_question_set_hold(el_question_set_of(questions)))
                     : NULL;
}

void eligo_questions_free(eligo_questions *questions)
{
    el_question_set_release(el_question_set_of(questions));
}

/* ---- Accessors ---- */

size_t eligo_questions_count(const eligo_questions *questions)
{
    return questions ? el_question_set_of(questions)->count : 0;
}

static const el_question *question_at(const eligo_questions *questions, size_t index)
{
    return index < eligo_questions_count(questions)
               ? &el_question_set_of(questions)->questions[index]
               : NULL;
}

static const el_option *option_at(const el_question *q, size_t option)
{
    return q && option < q->option_count ? &q->options[option] : NULL;
}

static const char *with_length(el_str text, size_t *length)
{
    if (length)
        *length = text.size;
    return text.data;
}

const char *eligo_questions_id(const eligo_questions *questions, size_t question, size_t *length)
{
    const el_question *q = question_at(questions, question);
    return with_length(q ? q->id : (el_str){0}, length);
}

eligo_question_type eligo_questions_type(const eligo_questions *questions, size_t question)
{
    const el_question *q = question_at(questions, question);
    return q ? q->type : ELIGO_NOUL;
}

size_t eligo_questions_option_count(const eligo_questions *questions, size_t question)
{
    const el_question *q = question_at(questions, question);
    return q ? q->option_count : 0;
}

size_t eligo_questions_offset(const eligo_questions *questions, size_t question)
{
    const el_question *q = question_at(questions, question);
    if (q)
        return q->first_option;
    return questions ? el_question_set_of(questions)->option_count : 0;
}

const char *eligo_questions_option_key(const eligo_questions *questions, size_t question,
                                       size_t option, size_t *length)
{
    const el_option *o = option_at(question_at(questions, question), option);
    return with_length(o ? o->key : (el_str){0}, length);
}

static el_str option_name(const el_question *q, size_t option)
{
    const el_json *level = q->options[option].description;
    if (q->type == ELIGO_NOUL)
        return el_str_of(option ? "yes" : "no");
    if (q->type == ELIGO_SCORE && level->type >= EL_JSON_INTEGER && level->type <= EL_JSON_STRING &&
        level->count)
        return (el_str){level->text, level->count};
    return q->options[option].key;
}

const char *eligo_questions_option_name(const eligo_questions *questions, size_t question,
                                        size_t option, size_t *length)
{
    const el_question *q = question_at(questions, question);
    return with_length(option_at(q, option) ? option_name(q, option) : (el_str){0}, length);
}

const char *eligo_questions_ignored(const eligo_questions *questions, size_t question, size_t index)
{
    const el_question *q = question_at(questions, question);
    for (size_t i = 0; q && i < el_json_size(q->given, EL_JSON_OBJECT); i++) {
        const el_str key = el_json_key(q->given, i);
        const bool known = el_str_is(key, "type") || el_str_is(key, "instructions") ||
                           el_str_is(key, "criteria") ||
                           el_str_is(key, q->type == ELIGO_SCORE ? "levels" : "choices");
        if (!known && index-- == 0)
            return key.data;
    }
    return NULL;
}

/* ---- As text ---- */

static eligo_status export_content(const el_json *content, bool exists, char **text,
                                   eligo_error **error)
{
    el_buffer out = {0};
    el_error err;
    fenv_t host;
    el_float_enter(&host);
    if (el_json_is(content, EL_JSON_STRING))
        el_put_str(&out, el_json_str(content));
    else if (!el_json_is_nothing(content))
        el_put_json(&out, content, EL_JSON_SPACED);
    el_float_leave(&host);
    const bool ok =
        exists || el_fail(&err, ELIGO_ERR_ARGUMENT, "there is no such question or option");
    return el_string_export(text, &out, ok, &err, error);
}

eligo_status eligo_questions_instructions(const eligo_questions *questions, size_t question,
                                          char **text, eligo_error **error)
{
    const el_question *q = question_at(questions, question);
    return export_content(q ? q->instructions : NULL, q, text, error);
}

eligo_status eligo_questions_description(const eligo_questions *questions, size_t question,
                                         size_t option, char **text, eligo_error **error)
{
    const el_option *o = option_at(question_at(questions, question), option);
    return export_content(o ? o->description : NULL, o, text, error);
}

eligo_status eligo_questions_json(const eligo_questions *questions, char **json,
                                  eligo_error **error)
{
    el_buffer out = {0};
    el_error err;
    if (questions)
        el_put_questions(&out, el_question_set_of(questions));
    return el_string_export(json, &out, questions || el_fail_null(&err), &err, error);
}
