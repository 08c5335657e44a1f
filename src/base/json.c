#include "base/json.h"

#include <assert.h>
#include <math.h>

#include "base/number.h"

const el_json *el_json_get(const el_json *object, const char *key)
{
    const el_str wanted = el_str_of(key);
    for (size_t i = el_json_size(object, EL_JSON_OBJECT); i-- > 0;)
        if (el_str_equal(el_json_key(object, i), wanted))
            return el_json_value(object, i);
    return NULL;
}

const el_json *el_json_at(const el_json *array, size_t i)
{
    return i < el_json_size(array, EL_JSON_ARRAY) ? &array->items[i] : NULL;
}

static const el_json *copy_values(const el_json *values, size_t count, el_arena *arena)
{
    el_json *copies = el_arena_new(arena, count, sizeof *copies);
    for (size_t i = 0; copies && i < count; i++) {
        const el_json *value = &values[i];
        bool ok = true;
        copies[i] = *value;
        if (value->type >= EL_JSON_ARRAY) {
            const size_t items = (size_t)value->count * (value->type == EL_JSON_OBJECT ? 2 : 1);
            copies[i].items = copy_values(value->items, items, arena);
            ok = copies[i].items;
        } else if (value->type >= EL_JSON_INTEGER) {
            copies[i].text = el_arena_copy(arena, (el_str){value->text, value->count});
            ok = copies[i].text;
        }
        if (!ok)
            return NULL;
    }
    return copies;
}

bool el_json_copy(const el_json **copy, const el_json *value, el_arena *arena)
{
    *copy = value ? copy_values(value, 1, arena) : NULL;
    return *copy || !value;
}

const el_json *el_json_new_string(el_arena *arena, el_str text)
{
    const el_json borrowed = el_json_of_str(text);
    return copy_values(&borrowed, 1, arena);
}

size_t el_json_text_size(const el_json *value, bool with_data_urls)
{
    const size_t items =
        el_json_size(value, EL_JSON_ARRAY) + 2 * el_json_size(value, EL_JSON_OBJECT);
    if (!value || (!with_data_urls && el_str_starts(el_json_str(value), "data:")))
        return 0;
    size_t size = value->count;
    for (size_t i = 0; i < items; i++)
        size += el_json_text_size(&value->items[i], with_data_urls);
    return size;
}

bool el_json_unsigned(const el_json *value, uint64_t *out)
{
    *out = 0;
    return el_json_is(value, EL_JSON_INTEGER) &&
           el_parse_unsigned((el_str){value->text, value->count}, out);
}

bool el_json_double(const el_json *value, double *out)
{
    const bool number = el_json_is(value, EL_JSON_INTEGER) || el_json_is(value, EL_JSON_REAL);
    *out = number ? el_parse_double((el_str){value->text, value->count}) : 0;
    return number;
}

double el_member_number(const el_json *object, const char *key)
{
    double number;
    return el_json_double(el_json_get(object, key), &number) ? number : 0;
}

double el_member_number_or_nan(const el_json *object, const char *key)
{
    double number;
    return el_json_double(el_json_get(object, key), &number) ? number : NAN;
}

const char *el_member_text(const el_json *object, const char *key)
{
    return el_json_str(el_json_get(object, key)).data;
}

bool el_json_truthy(const el_json *value)
{
    double number;
    if (el_json_double(value, &number))
        return number != 0;
    return value && (value->type == EL_JSON_TRUE || value->count > 0);
}

const char *el_json_kind(const el_json *value)
{
    static const char kinds[][10] = {"null",     "a boolean", "a boolean", "a number",
                                     "a number", "a string",  "an array",  "an object"};
    return value ? kinds[value->type] : "nothing";
}

typedef struct {
    el_str key;
    size_t member;
} indexed_key;

static int by_key_then_index(const void *left, const void *right)
{
    const indexed_key *a = left, *b = right;
    const int order = el_str_compare(a->key, b->key);
    return order ? order : (a->member > b->member) - (a->member < b->member);
}

size_t *el_json_resolve_repeats(const el_json *object)
{
    assert(object->type == EL_JSON_OBJECT);
    const size_t count = object->count;
    indexed_key *keys = el_new(count, sizeof *keys);
    size_t *source = keys ? el_new(count, sizeof *source) : NULL;
    if (source) {
        for (size_t i = 0; i < count; i++)
            keys[i] = (indexed_key){el_json_key(object, i), i};
        qsort(keys, count, sizeof *keys, by_key_then_index);
        for (size_t i = 0, first = 0; i < count; i++) {
            if (!el_str_equal(keys[i].key, keys[first].key))
                first = i;
            source[keys[i].member] = SIZE_MAX;
            source[keys[first].member] = keys[i].member;
        }
    }
    free(keys);
    return source;
}

bool el_json_find_repeat(const el_json *object, size_t *member)
{
    size_t *source = el_json_resolve_repeats(object), i = 0;
    if (!source)
        return false;
    while (i < object->count && source[i] != SIZE_MAX)
        i++;
    free(source);
    *member = i;
    return true;
}
