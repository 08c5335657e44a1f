#include "workbench/table/names.h"
#include "base/number.h"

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

void tb_put_folded(el_buffer *out, el_str name)
{
    for (name = el_str_trim(name); name.size;)
        el_put_code_point(out, fold_separator(next_lower(&name)));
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

static el_str fold(tb_name_index *index, el_str name)
{
    el_buffer_cut(&index->folded, 0);
    tb_put_folded(&index->folded, name);
    return el_buffer_str(&index->folded);
}

bool tb_index_name(tb_name_index *index, el_str name, size_t position)
{
    return el_map_add(&index->exact, name, position) != SIZE_MAX &&
           el_map_add(&index->alike, fold(index, name), position) != SIZE_MAX &&
           !index->folded.failed;
}

static bool index_all(tb_name_index *index, const void *owner, size_t count, name_fn *name_at)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = tb_index_name(index, name_at(owner, i), i);
    return ok;
}

bool tb_index_members(tb_name_index *index, const el_json *record)
{
    return index_all(index, record, el_json_size(record, EL_JSON_OBJECT), member_at);
}

bool tb_index_questions(tb_name_index *index, const eligo_questions *question_set)
{
    return index_all(index, question_set, eligo_questions_count(question_set), question_at);
}

size_t tb_look_up(tb_name_index *index, el_str name)
{
    const size_t exact = el_map_get(&index->exact, name);
    if (exact != SIZE_MAX || !index->alike.count)
        return exact;
    const el_str folded = fold(index, name);
    return index->folded.failed ? SIZE_MAX : el_map_get(&index->alike, folded);
}

el_str tb_take_name(el_str *list, tb_name_index *index)
{
    enum { MAX_COMMAS = 12 }; /* in one name */
    const char *start = list->data;
    el_str name = el_str_next(list, ','), rest = *list;
    for (size_t commas = 0; rest.size && commas < MAX_COMMAS; commas++) {
        const el_str piece = el_str_next(&rest, ',');
        const el_str longer =
            el_str_trim((el_str){start, (size_t)(piece.data - start) + piece.size});
        if (tb_look_up(index, longer) != SIZE_MAX) {
            name = longer;
            *list = rest;
        }
    }
    return name;
}

void tb_name_index_free(tb_name_index *index)
{
    el_map_free(&index->exact);
    el_map_free(&index->alike);
    el_buffer_free(&index->folded);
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
    uint64_t number;
    const bool is_number = q->type == ELIGO_SCORE && el_parse_unsigned(name, &number);
    for (size_t i = 0; i < q->option_count; i++)
        el_putf(&names, "%s%.*s", i ? ", " : "", EL_SHOW(el_option_name(q, i)));
    el_error_set(err, ELIGO_ERR_REQUEST,
                 "the question \"%.*s\" has no answer \"%.*s\", only %.500s%s", EL_SHOW(q->id),
                 EL_SHOW(name), el_buffer_str(&names).data,
                 is_number ? ", which are numbered from 0; " TB_LEVELS_ADVICE : "");
    el_buffer_free(&names);
    return false;
}
