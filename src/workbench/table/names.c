#include "workbench/table/names.h"

#include <utf8proc.h>

static uint32_t next_lower(el_str *text)
{
    uint32_t code = 0xFFFD;
    const size_t length = el_max(el_utf8_decode(text->data, text->size, &code), 1);
    *text = (el_str){text->data + length, text->size - length};
    return (uint32_t)utf8proc_tolower((utf8proc_int32_t)code);
}

static uint32_t fold_separator(uint32_t code)
{
    return code == '-' || code == '_' || code == 0xA0 ? ' ' : code;
}

bool tb_same_name(el_str a, el_str b)
{
    a = el_str_trim(a);
    b = el_str_trim(b);
    while (a.size && b.size)
        if (fold_separator(next_lower(&a)) != fold_separator(next_lower(&b)))
            return false;
    return !a.size && !b.size;
}

void tb_put_lower(el_buffer *out, el_str text)
{
    while (text.size)
        el_put_code_point(out, next_lower(&text));
}

typedef el_str name_fn(const void *owner, size_t index);

static size_t find(const void *owner, size_t count, name_fn *name_at, el_str name)
{
    for (size_t i = 0; i < count; i++)
        if (el_str_equal(name_at(owner, i), name))
            return i;
    for (size_t i = 0; i < count; i++)
        if (tb_same_name(name_at(owner, i), name))
            return i;
    return SIZE_MAX;
}

static el_str member_at(const void *record, size_t index)
{
    return el_json_key(record, index);
}

static el_str question_at(const void *question_set, size_t index)
{
    return el_question_at(question_set, index).id;
}

static el_str option_at(const void *q, size_t index)
{
    return el_option_name(q, index);
}

static el_str key_at(const void *q, size_t index)
{
    return el_option_key(q, index);
}

size_t tb_index_of(const el_json *record, el_str name)
{
    return find(record, el_json_size(record, EL_JSON_OBJECT), member_at, name);
}

const el_json *tb_member(const el_json *record, const char *name)
{
    const size_t index = tb_index_of(record, el_str_of(name));
    return index == SIZE_MAX ? NULL : el_json_value(record, index);
}

size_t tb_question_named(const eligo_questions *question_set, el_str name)
{
    return find(question_set, eligo_questions_count(question_set), question_at, name);
}

size_t tb_option_named(const el_question_ref *q, el_str name)
{
    static const char short_forms[][4] = {"0", "1", "n", "y", "0.0", "1.0"};
    size_t found = find(q, q->option_count, option_at, name);
    if (found == SIZE_MAX)
        found = find(q, q->option_count, key_at, name);
    for (size_t i = 0; found == SIZE_MAX && q->type == ELIGO_NOUL && i < EL_COUNT(short_forms); i++)
        if (tb_same_name(name, el_str_of(short_forms[i])))
            found = i % 2;
    return found;
}

bool tb_refuse_option(const el_question_ref *q, el_str name, el_error *err)
{
    el_buffer names = {0};
    for (size_t i = 0; i < q->option_count; i++)
        el_putf(&names, "%s%.*s", i ? ", " : "", EL_SHOW(el_option_name(q, i)));
    el_error_set(err, ELIGO_ERR_REQUEST,
                 "the question \"%.*s\" has no answer \"%.*s\", only %.500s", EL_SHOW(q->id),
                 EL_SHOW(name), el_buffer_str(&names).data);
    el_buffer_free(&names);
    return false;
}
