#include "kit/common/config_file.h"

#include <string.h>

#include "base/encoding.h"
#include "base/number.h"

enum { MAX_BYTES = 16 << 20 };

bool el_config_file_parse(el_config_file *file, const char *name, el_str text, el_error *err)
{
    *file = (el_config_file){.err = err};
    file->path = el_arena_copy(&file->arena, el_str_of(name));
    return (file->path || el_fail_memory(err)) &&
           (el_yaml_parse(&file->root, &file->arena, text, MAX_BYTES, &file->marks, err) ||
            el_fail_in(err, "%s", name)) &&
           (file->root->type != EL_JSON_NULL ||
            el_fail(err, ELIGO_ERR_ARGUMENT, "%s: it is empty", name));
}

bool el_config_file_open(el_config_file *file, const char *path, el_error *err)
{
    el_buffer text = {0};
    el_text_file source = {.path = path};
    *file = (el_config_file){.err = err};
    const bool ok = el_read_text(&text, &source, MAX_BYTES, err) &&
                    el_config_file_parse(file, path, el_buffer_str(&text), err);
    file->is_legacy = source.is_legacy;
    el_buffer_free(&text);
    return ok || el_fail_input(err);
}

void el_config_file_close(el_config_file *file)
{
    el_arena_free(&file->arena);
}

bool el_config_file_blame(const el_config_file *file, const el_json *value)
{
    for (const el_yaml_mark *m = file->marks; value && m; m = m->previous)
        if (m->content == value->text)
            return el_fail_in(file->err, "%s: line %zu", file->path, m->line);
    return el_fail_in(file->err, "%s", file->path);
}

void *el_config_file_new(el_config_file *file, size_t count, size_t size)
{
    void *array = el_arena_new(&file->arena, count, size);
    if (!array)
        (void)el_fail_memory(file->err);
    return array;
}

bool el_expect(const el_config_file *file, const el_json *value, el_json_type type,
               const char *what)
{
    if (el_json_is_nothing(value) || value->type == type)
        return true;
    const char *expected = "text";
    if (type == EL_JSON_OBJECT)
        expected = "a mapping, with lines like \"key: value\"";
    else if (type == EL_JSON_ARRAY)
        expected = "a list, with a dash before each item";
    return el_config_file_fail(file, value, "%s must be %s, but is %s", what, expected,
                               el_json_kind(value));
}

bool el_refuse_name(const el_config_file *file, const el_json *name, const char *what,
                    const char *names)
{
    const el_str typed = el_json_str(name);
    for (el_str rest = el_str_of(names); rest.size;) {
        const el_str known = el_str_next(&rest, ',');
        char candidate[128] = "";
        memcpy(candidate, known.data, el_min(known.size, sizeof candidate - 1));
        if (el_is_near(typed.data, candidate) || el_str_is_nocase(typed, candidate))
            return el_config_file_fail(file, name, "there is no %s \"%.*s\"; did you mean \"%s\"?",
                                       what, EL_SHOW(typed), candidate);
    }
    return el_config_file_fail(file, name, "there is no %s \"%.*s\"%s%.600s", what, EL_SHOW(typed),
                               *names ? ", only " : "", names);
}

const char *el_list_keys(el_config_file *file, const el_json *object)
{
    el_buffer list = {0};
    for (size_t i = 0; i < el_json_size(object, EL_JSON_OBJECT); i++)
        el_putf(&list, "%s%s", i ? ", " : "", el_json_key(object, i).data);
    const char *copy = el_arena_copy(&file->arena, el_buffer_str(&list));
    el_buffer_free(&list);
    return copy ? copy : "";
}

bool el_expect_keys(const el_config_file *file, const el_json *value, const char *what,
                    const char *keys)
{
    if (!el_expect(file, value, EL_JSON_OBJECT, what))
        return false;
    for (size_t i = 0; i < el_json_size(value, EL_JSON_OBJECT); i++)
        if (!el_is_listed(NULL, keys, el_json_key(value, i)))
            return el_refuse_name(file, &value->items[2 * i], "setting", keys);
    return true;
}

bool el_take_text(const el_config_file *file, const el_json *object, const char *key,
                  const char **text)
{
    const el_json *value = el_json_get(object, key);
    if (el_json_is_nothing(value))
        return true;
    if (value->type < EL_JSON_INTEGER || value->type > EL_JSON_STRING || !*value->text)
        return el_config_file_fail(file, value, "%s must be text, but is %s", key,
                                   value->type == EL_JSON_STRING ? "empty" : el_json_kind(value));
    *text = value->text;
    return true;
}

bool el_take_number(const el_config_file *file, const el_json *object, const char *key, double min,
                    double max, double *number)
{
    const el_json *value = el_json_get(object, key);
    if (el_json_is_nothing(value) ||
        (el_json_double(value, number) && *number >= min && *number <= max))
        return true;
    el_buffer range = {0};
    el_put_double(&range, min);
    el_put(&range, " to ");
    el_put_double(&range, max);
    (void)el_config_file_fail(file, value, "%s must be a number from %s", key,
                              el_buffer_str(&range).data);
    el_buffer_free(&range);
    return false;
}

bool el_take_count(const el_config_file *file, const el_json *object, const char *key, size_t max,
                   size_t *count)
{
    const el_json *value = el_json_get(object, key);
    uint64_t number;
    if (el_json_is_nothing(value))
        return true;
    if (!el_json_unsigned(value, &number) || number < 1 || number > max)
        return el_config_file_fail(file, value, "%s must be a whole number from 1 to %zu", key,
                                   max);
    *count = number;
    return true;
}

bool el_take_flag(const el_config_file *file, const el_json *object, const char *key, bool *flag)
{
    const el_json *value = el_json_get(object, key);
    if (el_json_is_nothing(value))
        return true;
    *flag = value->type == EL_JSON_TRUE;
    return value->type <= EL_JSON_TRUE ||
           el_config_file_fail(file, value, "%s must be true or false", key);
}

bool el_take_word(const el_config_file *file, const el_json *object, const char *key,
                  const char *words, size_t *index)
{
    const el_json *value = el_json_get(object, key);
    return el_json_is_nothing(value) || el_is_listed(index, words, el_json_str(value)) ||
           (el_expect(file, value, EL_JSON_STRING, key) && el_refuse_name(file, value, key, words));
}

bool el_require(const el_config_file *file, const el_json *object, const char *key)
{
    return !el_json_is_nothing(el_json_get(object, key)) ||
           el_config_file_fail(file, object, "\"%s\" is missing here", key);
}

bool el_check_version(const el_config_file *file, const el_json *object, size_t latest)
{
    const el_json *given = el_json_get(object, "version");
    uint64_t version;
    return !given ||
           ((el_json_unsigned(given, &version) ||
             el_parse_unsigned(el_json_str(given), &version)) &&
            version >= 1 && version <= latest) ||
           el_config_file_fail(
               file, given,
               "this Eligo reads version %zu of this file; a later one needs a later Eligo",
               latest);
}
