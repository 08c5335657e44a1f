/* JSON. The reader keeps what a prompt needs to spell a value as Python would: each number's text,
 * the order of members, and repeated keys. */
#ifndef EL_JSON_H
#define EL_JSON_H

#include "base/buffer.h"
#include "base/memory.h"

enum {
    EL_JSON_MAX_DEPTH = 128,
    EL_JSON_MAX_VALUES = 4000000 /* more than the most questions with the most options have */
};

typedef enum {
    EL_JSON_NULL,
    EL_JSON_FALSE,
    EL_JSON_TRUE,
    EL_JSON_INTEGER, /* of any length */
    EL_JSON_REAL,    /* finite */
    EL_JSON_STRING,
    EL_JSON_ARRAY,
    EL_JSON_OBJECT
} el_json_type;

typedef struct el_json {
    el_json_type type;
    uint32_t count; /* bytes of a string or number, items of an array, members of an object */
    union {
        const char *text;            /* ends with NUL */
        const struct el_json *items; /* in an object, keys and values alternate */
    };
} el_json;

/* Parses one value into `arena`; nothing points into `text` afterwards. A byte-order mark is
 * skipped. A syntax error is reported with `status`, and with its byte, line and column.
 * A user's input, whose status is ELIGO_ERR_REQUEST, is held to el_json_check_rows(). */
bool el_json_parse(const el_json **root, el_arena *arena, el_str text, eligo_status status,
                   el_error *err);

/* The same for a user's records, as Python and JavaScript write them: NaN and Infinity are null,
 * and half of a surrogate pair is U+FFFD. The status is ELIGO_ERR_REQUEST. */
bool el_json_parse_records(const el_json **root, el_arena *arena, el_str text, el_error *err);

/* A parsed value takes up to 24 times the memory of its text. So this counts the values without
 * parsing them, and fails with ELIGO_ERR_TOO_LONG beyond EL_JSON_MAX_VALUES. Keys do not count. */
bool el_json_check_values(el_str text, el_error *err);
/* The same, but an array is taken for a table: the limit is on its rows and on each row's values,
 * and all rows together may have ten times as many. It fails with ELIGO_ERR_REQUEST. */
bool el_json_check_rows(el_str text, el_error *err);

/* The readers below take NULL as an absent value, so look-ups can be chained. */

static inline bool el_json_is(const el_json *value, el_json_type type)
{
    return value && value->type == type;
}

static inline bool el_json_is_nothing(const el_json *value)
{
    return !value || value->type == EL_JSON_NULL;
}

static inline size_t el_json_size(const el_json *value, el_json_type type)
{
    return value && value->type == type ? value->count : 0;
}

/* A deep copy in `arena`. The copy of NULL is NULL. False when out of memory. */
bool el_json_copy(const el_json **copy, const el_json *value, el_arena *arena);

/* A string value that borrows `text`, which must end with NUL and be under 4 GiB. */
static inline el_json el_json_of_str(el_str text)
{
    return (el_json){.type = EL_JSON_STRING, .count = (uint32_t)text.size, .text = text.data};
}

static inline el_json el_json_of_text(const char *text)
{
    return el_json_of_str(el_str_of(text));
}

/* A string value with a copy of `text`. NULL when out of memory. */
const el_json *el_json_new_string(el_arena *arena, el_str text);

/* An object that borrows `count` keys and values, which alternate. */
static inline el_json el_json_of_members(const el_json *items, size_t count)
{
    return (el_json){.type = EL_JSON_OBJECT, .count = (uint32_t)count, .items = items};
}

/* Estimates a value's size: the bytes of all its strings and numbers, plus one for each item. */
size_t el_json_text_size(const el_json *value, bool with_data_urls);

/* A string's bytes, or "" for anything else. They end with NUL. */
static inline el_str el_json_str(const el_json *value)
{
    return el_json_is(value, EL_JSON_STRING) ? (el_str){value->text, value->count}
                                             : (el_str){"", 0};
}

static inline el_str el_json_key(const el_json *object, size_t i)
{
    return el_json_str(&object->items[2 * i]);
}

static inline const el_json *el_json_value(const el_json *object, size_t i)
{
    return &object->items[2 * i + 1];
}

/* The last member with that key, or NULL. */
const el_json *el_json_get(const el_json *object, const char *key);
/* An array's item, or NULL. */
const el_json *el_json_at(const el_json *array, size_t i);
bool el_json_unsigned(const el_json *value, uint64_t *out);
bool el_json_double(const el_json *value, double *out);
/* A member of an object, or else 0, NaN or "". */
double el_member_number(const el_json *object, const char *key);
double el_member_number_or_nan(const el_json *object, const char *key);
const char *el_member_text(const el_json *object, const char *key);
/* As in Python: false for absent, null, false, zero, "", [] and {}. */
bool el_json_truthy(const el_json *value);
/* "a string", "an array" and so on, for messages. */
const char *el_json_kind(const el_json *value);

/* Resolves duplicate keys as a Python dict does: the first one's position, with the last one's
 * value. Entry i is the member that supplies member i's value, or SIZE_MAX if member i repeats an
 * earlier key. The caller frees the array. NULL when out of memory. */
size_t *el_json_resolve_repeats(const el_json *object);

/* Finds the first member that repeats an earlier key, or `object->count` if none does. False when
 * out of memory. */
bool el_json_find_repeat(const el_json *object, size_t *member);

typedef enum {
    EL_JSON_COMPACT,  /* {"a":[1,2]} */
    EL_JSON_SPACED,   /* {"a": [1, 2]}, as Python's json.dumps */
    EL_JSON_INDENTED, /* as json.dumps with indent=2 */
    EL_JSON_SORTED,   /* compact, with the keys in order of their code points */
    EL_JSON_SORTED_SPACED,
    EL_JSON_AS_READ /* compact, with every repeated key, and each number as it was spelled */
} el_json_style;

/* The keys that `style` writes, in its order, ending with NULL. Each key's value is at `key + 1`.
 * The caller frees the array. NULL when out of memory. */
const el_json **el_json_members(const el_json *object, el_json_style style);

/* Writes the parsed value as Python would, with non-ASCII characters unescaped. */
void el_put_json(el_buffer *out, const el_json *value, el_json_style style);
/* Writes a quoted string. A byte that is not UTF-8 becomes U+FFFD. */
void el_put_json_string(el_buffer *out, el_str text);
/* Writes a comma inside an array, unless this is its first item. */
void el_put_json_comma(el_buffer *out);
/* Writes `"key":` inside an object, after a comma unless it is the first. */
void el_put_json_key(el_buffer *out, el_str key);
/* These write a key in the same way, and then its value. */
void el_put_member_text(el_buffer *out, const char *key, const char *text);
void el_put_member_json(el_buffer *out, el_str key, const el_json *value); /* as it was read */
void el_put_member_count(el_buffer *out, const char *key, uint64_t count);
void el_put_member_double(el_buffer *out, const char *key, double value);
/* Here a whole number has no point, and NaN is null. */
void el_put_member_number(el_buffer *out, const char *key, double number);
void el_put_member_str(el_buffer *out, const char *key, el_str text);
void el_put_member_flag(el_buffer *out, const char *key, bool flag);

#endif
