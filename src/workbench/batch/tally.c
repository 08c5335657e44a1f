#include "workbench/batch/tally.h"

#include <string.h>

enum { MAX_COUNTS = 4096 };

void bt_count(bt_tally *t, el_str column, el_str value, uint64_t more)
{
    size_t index = t->size;
    for (size_t i = 0; i < t->size; i++) {
        if (!el_str_equal(t->counts[i].column, column))
            continue;
        if (el_str_equal(t->counts[i].value, value)) {
            t->counts[i].count += more;
            return;
        }
        index = i + 1;
    }
    if (t->size == MAX_COUNTS ||
        !el_reserve(&t->counts, &t->capacity, t->size + 1, sizeof *t->counts))
        return;
    const struct bt_count added = {.column = {el_arena_copy(&t->arena, column), column.size},
                                   .value = {el_arena_copy(&t->arena, value), value.size},
                                   .count = more};
    if (!added.column.data || !added.value.data)
        return;
    memmove(t->counts + index + 1, t->counts + index, (t->size - index) * sizeof added);
    t->counts[index] = added;
    t->size++;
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
