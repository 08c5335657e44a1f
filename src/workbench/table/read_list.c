/* A JSON or YAML document, read whole: a list of rows, or one row. */
#include "base/file.h"
#include "eligo_kit.h"
#include "kit/common/errors.h"
#include "workbench/table/reader.h"

typedef struct {
    const el_json *items; /* in the table's arena */
    size_t count, next;
} list;

static bool parse_list(tb_table *t, el_str json, el_error *err)
{
    list *l = t->state;
    const el_json *root;
    if (!el_json_parse(&root, &t->arena, json, ELIGO_ERR_REQUEST, err))
        return el_fail_in(err, "%s", t->name);
    if (root->type == EL_JSON_ARRAY)
        *l = (list){.items = root->items, .count = root->count};
    else
        *l = (list){.items = root, .count = 1};
    return true;
}

static bool next_row(tb_row *row, tb_table *t, el_error *err)
{
    list *l = t->state;
    if (l->next == l->count)
        return true;
    row->line = l->next + 1;
    return tb_set_row(row, &l->items[l->next++], err);
}

static double fraction_done(const tb_table *t)
{
    const list *l = t->state;
    return l->count ? (double)l->next / (double)l->count : 1;
}

/* ---- JSON ---- */

/* The first line must be one that JSON Lines would not have. A line of that may be a list of
 * strings, so there the name decides. */
static bool recognise_json(const tb_clues *clues)
{
    const el_str first = clues->first_line;
    return el_str_is(first, "{") || el_str_is(first, "[") || el_str_starts(first, "[{") ||
           (el_str_starts(first, "[\"") && !tb_is_named_json_lines(clues->path));
}

static bool read_whole(el_buffer *json, tb_table *t, el_error *err)
{
    const tb_line *line;
    while (tb_peek(&line, &t->text, 0, err)) {
        if (!line)
            return el_buffer_ok(json, err);
        if (line->damaged) /* the items have no lines, so none can take the fault alone */
            return el_fail(err, ELIGO_ERR_REQUEST, "%s: line %zu: " TB_DAMAGED, t->name,
                           line->number);
        if (json->size > TB_MAX_DOCUMENT_BYTES)
            return el_fail(err, ELIGO_ERR_TOO_LONG,
                           "%s: a JSON list is read whole, up to 256 MiB; JSON Lines has no limit",
                           t->name);
        el_put_str(json, (el_str){line->text, line->size});
        el_put_char(json, '\n');
        tb_consume_lines(&t->text, 1);
    }
    return false;
}

static bool open_json(tb_table *t, const tb_hints *hints, el_error *err)
{
    el_buffer json = {0};
    (void)hints;
    const bool ok = read_whole(&json, t, err) && parse_list(t, el_buffer_str(&json), err);
    el_buffer_free(&json);
    return ok;
}

const tb_reader tb_json_list_reader = {
    .kind = TB_LIST,
    .position = "item",
    .needs = TB_NEEDS_TEXT,
    .flags = "encoding, sheet",
    .state_size = sizeof(list),
    .recognise = recognise_json,
    .open = open_json,
    .next = next_row,
    .fraction_done = fraction_done,
};

/* ---- YAML ---- */

static bool recognise_yaml(const tb_clues *clues)
{
    return el_path_has_ending(clues->path, ".yaml") || el_path_has_ending(clues->path, ".yml");
}

static bool open_yaml(tb_table *t, const tb_hints *hints, el_error *err)
{
    eligo_error *error = NULL;
    char *json;
    (void)hints;
    const bool ok = el_check(eligo_read_document(&json, t->path, &error), &error, err) &&
                    parse_list(t, el_str_of(json), err);
    eligo_string_free(json);
    return ok;
}

const tb_reader tb_yaml_list_reader = {
    .kind = TB_LIST,
    .position = "item",
    .flags = "sheet",
    .state_size = sizeof(list),
    .recognise = recognise_yaml,
    .open = open_yaml,
    .next = next_row,
    .fraction_done = fraction_done,
};
