#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/number.h"

static void put_escape(el_buffer *out, uint32_t code)
{
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *found = code ? strchr(escaped, (int)code) : NULL;
    if (found)
        el_putf(out, "\\%c", letters[found - escaped]);
    else
        el_putf(out, "\\u%04" PRIx32, code);
}

void el_put_json_string(el_buffer *out, el_str text)
{
    size_t written = 0;
    el_put_char(out, '"');
    for (size_t at = 0; at < text.size;) {
        uint32_t code;
        const size_t length = el_utf8_decode(text.data + at, text.size - at, &code);
        if (length && code >= 0x20 && code != '"' && code != '\\') {
            at += length;
            continue;
        }
        el_put_str(out, (el_str){text.data + written, at - written});
        if (length)
            put_escape(out, code);
        else
            el_put_code_point(out, 0xFFFD);
        written = ++at;
    }
    if (written < text.size)
        el_put_str(out, (el_str){text.data + written, text.size - written});
    el_put_char(out, '"');
}

static void put_value(el_buffer *out, const el_json *value, el_json_style style, int depth);

static int by_key(const void *a, const void *b)
{
    return el_str_compare(el_json_str(*(const el_json *const *)a),
                          el_json_str(*(const el_json *const *)b));
}

const el_json **el_json_members(const el_json *object, el_json_style style)
{
    const bool resolved = style != EL_JSON_AS_READ;
    size_t *source = resolved ? el_json_resolve_repeats(object) : NULL, count = 0;
    const el_json **keys =
        source || !resolved ? el_new((size_t)object->count + 1, sizeof(el_json *)) : NULL;
    for (size_t i = 0; keys && i < object->count; i++)
        if (!resolved || source[i] != SIZE_MAX)
            keys[count++] = &object->items[2 * (resolved ? source[i] : i)];
    if (keys && (style == EL_JSON_SORTED || style == EL_JSON_SORTED_SPACED))
        qsort(keys, count, sizeof(el_json *), by_key);
    free(source);
    return keys;
}

static void put_container(el_buffer *out, const el_json *value, el_json_style style, int depth)
{
    const bool object = value->type == EL_JSON_OBJECT;
    const bool spaced = style == EL_JSON_SPACED || style == EL_JSON_SORTED_SPACED;
    const el_json **keys = object ? el_json_members(value, style) : NULL;
    if (object && !keys) {
        out->failed = true;
        return;
    }
    el_put_char(out, object ? '{' : '[');
    for (size_t i = 0; object ? keys[i] != NULL : i < value->count; i++) {
        if (i > 0)
            el_put(out, spaced ? ", " : ",");
        if (style == EL_JSON_INDENTED)
            el_putf(out, "\n%*s", 2 * (depth + 1), "");
        if (object) {
            el_put_json_string(out, el_json_str(keys[i]));
            el_put(out, spaced || style == EL_JSON_INDENTED ? ": " : ":");
        }
        put_value(out, object ? keys[i] + 1 : &value->items[i], style, depth + 1);
    }
    if (style == EL_JSON_INDENTED && value->count)
        el_putf(out, "\n%*s", 2 * depth, "");
    el_put_char(out, object ? '}' : ']');
    free(keys);
}

static void put_value(el_buffer *out, const el_json *value, el_json_style style, int depth)
{
    switch (value ? value->type : EL_JSON_NULL) {
    case EL_JSON_NULL:
        el_put(out, "null");
        break;
    case EL_JSON_FALSE:
        el_put(out, "false");
        break;
    case EL_JSON_TRUE:
        el_put(out, "true");
        break;
    case EL_JSON_INTEGER:
        el_put(out, strcmp(value->text, "-0") == 0 ? "0" : value->text);
        break;
    case EL_JSON_REAL:
        if (style == EL_JSON_AS_READ)
            el_put(out, value->text);
        else
            el_put_double(out, el_parse_double((el_str){value->text, value->count}));
        break;
    case EL_JSON_STRING:
        el_put_json_string(out, el_json_str(value));
        break;
    case EL_JSON_ARRAY:
    case EL_JSON_OBJECT:
        put_container(out, value, style, depth);
        break;
    }
}

void el_put_json(el_buffer *out, const el_json *value, el_json_style style)
{
    put_value(out, value, style, 0);
}

void el_put_json_key(el_buffer *out, el_str key)
{
    if (!el_str_ends(el_buffer_str(out), "{"))
        el_put_char(out, ',');
    el_put_json_string(out, key);
    el_put_char(out, ':');
}

void el_put_member_text(el_buffer *out, const char *key, const char *text)
{
    el_put_json_key(out, el_str_of(key));
    el_put_json_string(out, el_str_of(text));
}

void el_put_member_json(el_buffer *out, el_str key, const el_json *value)
{
    el_put_json_key(out, key);
    el_put_json(out, value, EL_JSON_AS_READ);
}

void el_put_json_comma(el_buffer *out)
{
    if (!el_str_ends(el_buffer_str(out), "["))
        el_put_char(out, ',');
}

void el_put_member_count(el_buffer *out, const char *key, uint64_t count)
{
    el_put_json_key(out, el_str_of(key));
    el_putf(out, "%" PRIu64, count);
}

void el_put_member_double(el_buffer *out, const char *key, double value)
{
    el_put_json_key(out, el_str_of(key));
    el_put_double(out, value);
}

void el_put_member_number(el_buffer *out, const char *key, double number)
{
    el_put_json_key(out, el_str_of(key));
    if (!isfinite(number))
        el_put(out, "null");
    else if (number == rint(number) && fabs(number) < 1e15)
        el_putf(out, "%" PRId64, (int64_t)number);
    else
        el_put_double(out, number);
}

void el_put_member_str(el_buffer *out, const char *key, el_str text)
{
    el_put_json_key(out, el_str_of(key));
    el_put_json_string(out, text);
}

void el_put_member_flag(el_buffer *out, const char *key, bool flag)
{
    el_put_json_key(out, el_str_of(key));
    el_put(out, flag ? "true" : "false");
}
