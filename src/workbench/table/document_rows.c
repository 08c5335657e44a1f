#include "workbench/table/document_rows.h"

#include <string.h>

#include "workbench/table/names.h"
#include "workbench/table/reader.h"

enum { MAX_DEPTH = 3, MAX_LISTS = 8 };

static el_json array_of(const el_json *items, size_t count)
{
    return (el_json){.type = EL_JSON_ARRAY, .count = (uint32_t)count, .items = items};
}

/* ---- pandas ---- */

typedef enum {
    NO_FRAME,
    BY_COLUMNS, /* {"text": {"0": "a", "1": "b"}}, its default; or {"text": ["a", "b"]} */
    BY_INDEX,   /* {"0": {"text": "a"}, "1": {"text": "b"}} */
    SPLIT,      /* {"columns": ["text"], "data": [["a"], ["b"]]} */
    EITHER_WAY  /* by columns or by index, with an index of names */
} frame_shape;

static bool has_numbers_as_keys(const el_json *object)
{
    for (size_t i = 0; i < object->count; i++) {
        const el_str key = el_json_key(object, i);
        if (!key.size || strspn(key.data, "0123456789") < key.size)
            return false;
    }
    return true;
}

static bool have_same_shape(const el_json *a, const el_json *b)
{
    if (a->type != b->type || a->count != b->count)
        return false;
    for (size_t i = 0; i < el_json_size(a, EL_JSON_OBJECT); i++)
        if (!el_str_equal(el_json_key(a, i), el_json_key(b, i)))
            return false;
    return true;
}

static bool is_split(const el_json *root)
{
    const el_json *names = el_json_get(root, "columns"), *data = el_json_get(root, "data");
    const size_t width = el_json_size(names, EL_JSON_ARRAY);
    for (size_t i = 0; i < width; i++)
        if (names->items[i].type < EL_JSON_INTEGER || names->items[i].type > EL_JSON_STRING)
            return false;
    for (size_t i = 0; i < el_json_size(data, EL_JSON_ARRAY); i++)
        if (el_json_size(&data->items[i], EL_JSON_ARRAY) != width)
            return false;
    return width && el_json_is(data, EL_JSON_ARRAY);
}

static frame_shape frame_shape_of(const el_json *root)
{
    if (is_split(root))
        return SPLIT;
    const el_json *first = root->count ? el_json_value(root, 0) : NULL;
    if (!first || first->type < EL_JSON_ARRAY || !first->count)
        return NO_FRAME;
    for (size_t i = 1; i < root->count; i++)
        if (!have_same_shape(first, el_json_value(root, i)))
            return NO_FRAME;
    if (first->type == EL_JSON_ARRAY)
        return first->items->type == EL_JSON_OBJECT ? NO_FRAME : BY_COLUMNS;
    if (has_numbers_as_keys(first))
        return BY_COLUMNS;
    if (has_numbers_as_keys(root))
        return BY_INDEX;
    return root->count > 1 ? EITHER_WAY : NO_FRAME;
}

static void set_cell(el_json *member, const el_json *root, frame_shape shape, size_t row,
                     size_t column)
{
    if (shape == SPLIT) {
        member[0] = el_json_of_text(el_json_get(root, "columns")->items[column].text);
        member[1] = el_json_get(root, "data")->items[row].items[column];
        return;
    }
    const el_json *values = el_json_value(root, column);
    member[0] = root->items[2 * column];
    member[1] = values->type == EL_JSON_ARRAY ? values->items[row] : *el_json_value(values, row);
}

static bool rows_of_frame(el_json *rows, const el_json *root, frame_shape shape, el_arena *arena)
{
    size_t count = el_json_value(root, 0)->count, width = root->count;
    if (shape == SPLIT) {
        count = el_json_get(root, "data")->count;
        width = el_json_get(root, "columns")->count;
    } else if (shape == BY_INDEX) {
        count = root->count;
        width = 0;
    }
    el_json *records = el_arena_new(arena, count, (1 + 2 * width) * sizeof *records);
    for (size_t row = 0; records && row < count; row++) {
        el_json *members = records + count + 2 * width * row;
        for (size_t column = 0; column < width; column++)
            set_cell(members + 2 * column, root, shape, row, column);
        records[row] =
            shape == BY_INDEX ? *el_json_value(root, row) : el_json_of_members(members, width);
    }
    *rows = array_of(records, count);
    return records;
}

/* ---- A wrapped list ---- */

typedef struct {
    el_str names[MAX_LISTS];
    const el_json *lists[MAX_LISTS];
    size_t count;
} found_lists;

/* A chat is one state, and not a table of its messages. */
static bool is_list_of_records(const el_json *value)
{
    const el_json *first = el_json_at(value, 0);
    for (size_t i = 0; i < el_json_size(value, EL_JSON_ARRAY); i++)
        if (value->items[i].type != EL_JSON_OBJECT)
            return false;
    return first && !(el_json_get(first, "role") && el_json_get(first, "content"));
}

/* Finds those that lie exactly `depth` objects down, or with a `name`, any list that has it. */
static void find_lists(found_lists *found, const el_json *object, size_t depth, const char *name)
{
    for (size_t i = 0; i < el_json_size(object, EL_JSON_OBJECT) && found->count < MAX_LISTS; i++) {
        const el_json *value = el_json_value(object, i);
        if (depth) {
            find_lists(found, value, depth - 1, name);
        } else if (name ? value->type == EL_JSON_ARRAY &&
                              tb_same_name(el_json_key(object, i), el_str_of(name))
                        : is_list_of_records(value)) {
            found->names[found->count] = el_json_key(object, i);
            found->lists[found->count++] = value;
        }
    }
}

static found_lists nearest_lists(const el_json *root, const char *name)
{
    found_lists found = {.count = 0};
    for (size_t depth = 0; !found.count && depth < MAX_DEPTH; depth++)
        find_lists(&found, root, depth, name);
    return found;
}

/* ---- Choosing ---- */

static bool is_request(const el_json *root)
{
    return el_json_get(root, "questions") || el_json_get(root, "request") ||
           el_json_get(root, "expected");
}

bool tb_may_hold_rows(const el_json *root)
{
    return root->type == EL_JSON_OBJECT && !is_request(root) &&
           (frame_shape_of(root) != NO_FRAME || nearest_lists(root, NULL).count);
}

static bool has_named_column(const el_json *record, const tb_hints *hints)
{
    el_str list = hints->column_count ? *hints->columns : el_str_of("");
    return list.size && tb_index_of(record, el_str_next(&list, ',')) != SIZE_MAX;
}

static bool has_it_in_any_record(const el_json *list, const tb_hints *hints)
{
    for (size_t i = 0; i < list->count; i++)
        if (has_named_column(&list->items[i], hints))
            return true;
    return false;
}

/* A record may have a list of its own, such as its attachments. So the list must have the named
 * columns, or be most of the document. */
static void choose_list(el_json *rows, const el_json *root, const tb_table *t,
                        const tb_hints *hints)
{
    const found_lists found = nearest_lists(root, NULL);
    size_t chosen = 0, fitting = 0;
    for (size_t i = 0; i < found.count; i++) {
        const bool fits = hints->column_count
                              ? has_it_in_any_record(found.lists[i], hints)
                              : found.count == 1 && 4 * el_json_text_size(*found.lists, true) >
                                                        el_json_text_size(root, true);
        chosen = fits ? i : chosen;
        fitting += fits;
    }
    if (fitting == 1) {
        *rows = *found.lists[chosen];
        wb_notice(&t->observer,
                  "%s: the rows are the records of \"%.*s\"; to ask about the whole as one, put it "
                  "between [ and ]",
                  t->name, EL_SHOW(found.names[chosen]));
    } else if (found.count) {
        wb_notice(&t->observer,
                  "%s is read as one row; if the rows are the records of a list in it, such as "
                  "\"%.*s\", name that with --sheet",
                  t->name, EL_SHOW(*found.names));
    }
}

bool tb_find_rows(el_json *rows, const el_json *root, tb_table *t, const tb_hints *hints,
                  el_error *err)
{
    *rows = root->type == EL_JSON_ARRAY ? *root : array_of(root, 1);
    if (hints->reading.sheet) {
        const found_lists found = nearest_lists(root, hints->reading.sheet);
        if (found.count)
            *rows = **found.lists;
        return found.count || el_fail(err, ELIGO_ERR_ARGUMENT, "%s has no list \"%.100s\"", t->name,
                                      hints->reading.sheet);
    }
    if (!tb_may_hold_rows(root))
        return true;
    frame_shape shape = frame_shape_of(root);
    if (shape == EITHER_WAY && has_named_column(root, hints))
        shape = BY_COLUMNS;
    else if (shape == EITHER_WAY && has_named_column(el_json_value(root, 0), hints))
        shape = BY_INDEX;

    if (shape == EITHER_WAY) {
        wb_notice(&t->observer,
                  "%s is read as one row; if it is a data frame, name its columns with --columns",
                  t->name);
    } else if (shape != NO_FRAME) {
        if (!rows_of_frame(rows, root, shape, &t->arena))
            return el_fail_memory(err);
        wb_notice(&t->observer,
                  "%s is read as a data frame of %u rows; to ask about the whole as one, put it "
                  "between [ and ]",
                  t->name, (unsigned)rows->count);
    } else if (!has_named_column(root, hints)) {
        choose_list(rows, root, t, hints);
    }
    return true;
}
