#include "workbench/batch/tally.h"

#include <string.h>

enum { MAX_COUNTS = 4096 };

static bool is_at(const bt_tally *t, size_t index, el_str column, el_str value)
{
    return index < t->size && el_str_equal(t->counts[index].column, column) &&
           el_str_equal(t->counts[index].value, value);
}

/* Finds a count, or adds it after the others of its column. SIZE_MAX when out of memory. */
static size_t find_or_add(bt_tally *t, el_str column, el_str value)
{
    size_t index = t->size;
    for (size_t i = 0; i < t->size; i++) {
        if (is_at(t, i, column, value))
            return i;
        if (el_str_equal(t->counts[i].column, column))
            index = i + 1;
    }
    const struct bt_count added = {.column = {el_arena_copy(&t->arena, column), column.size},
                                   .value = {el_arena_copy(&t->arena, value), value.size}};
    if (!added.column.data || !added.value.data ||
        !el_reserve(&t->counts, &t->capacity, t->size + 1, sizeof *t->counts))
        return SIZE_MAX;
    memmove(t->counts + index + 1, t->counts + index, (t->size - index) * sizeof added);
    t->counts[index] = added;
    t->size++;
    return index;
}

void bt_count(bt_tally *t, el_str column, el_str value, uint64_t more)
{
    el_buffer_cut(&t->key, 0);
    el_put_str(&t->key, column);
    el_put_char(&t->key, '\0');
    el_put_str(&t->key, value);
    const el_str key = el_buffer_str(&t->key);
    const bool is_full = t->size >= MAX_COUNTS && el_map_get(&t->places, key) == SIZE_MAX;
    size_t *place = is_full || t->key.failed ? NULL : el_map_at(&t->places, key);
    if (place && !is_at(t, *place, column, value))
        *place = find_or_add(t, column, value);
    if (place && *place != SIZE_MAX)
        t->counts[*place].count += more;
    else
        t->is_partial = true;
}

uint64_t bt_count_of(const bt_tally *t, const char *column, const char *value)
{
    for (size_t i = 0; i < t->size; i++)
        if (is_at(t, i, el_str_of(column), el_str_of(value)))
            return t->counts[i].count;
    return 0;
}

void bt_put_tally(el_buffer *out, const bt_tally *t)
{
    el_put(out, "{");
    for (size_t i = 0; i < t->size; i++) {
        if (!i || !el_str_equal(t->counts[i].column, t->counts[i - 1].column)) {
            el_put(out, i ? "}" : "");
            el_put_json_key(out, t->counts[i].column);
            el_put(out, "{");
        }
        el_put_member_count(out, t->counts[i].value.data, t->counts[i].count);
    }
    el_put(out, t->size ? "}}" : "}");
}

void bt_read_tally(bt_tally *t, const el_json *written)
{
    for (size_t c = 0; c < el_json_size(written, EL_JSON_OBJECT); c++) {
        const el_json *values = el_json_value(written, c);
        uint64_t count;
        for (size_t i = 0; i < el_json_size(values, EL_JSON_OBJECT); i++)
            if (el_json_unsigned(el_json_value(values, i), &count))
                bt_count(t, el_json_key(written, c), el_json_key(values, i), count);
    }
}

void bt_tally_free(bt_tally *t)
{
    free(t->counts);
    el_map_free(&t->places);
    el_buffer_free(&t->key);
    el_arena_free(&t->arena);
}

void bt_put_savings(el_buffer *out, const bt_savings *s)
{
    el_put_member_count(out, "reused_rows", s->reused_rows);
    el_put_member_count(out, "reused_questions", s->reused_questions);
    el_put_member_count(out, "spared_questions", s->spared_questions);
}

void bt_read_savings(bt_savings *s, const el_json *object)
{
    el_json_unsigned(el_json_get(object, "reused_rows"), &s->reused_rows);
    el_json_unsigned(el_json_get(object, "reused_questions"), &s->reused_questions);
    el_json_unsigned(el_json_get(object, "spared_questions"), &s->spared_questions);
}
