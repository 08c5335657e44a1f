/* A JSON or YAML document, read whole: see document_rows.h for its rows. */
#include <string.h>

#include "base/file.h"
#include "base/system.h"
#include "kit/common/document.h"
#include "workbench/table/document_rows.h"
#include "workbench/table/reader.h"

typedef struct {
    const el_json *items; /* in the table's arena */
    size_t count, next;
} list;

static bool parse_list(tb_table *t, el_str json, const tb_hints *hints, el_error *err)
{
    list *l = t->state;
    const el_json *root;
    el_json rows;
    if (!el_json_parse_records(&root, &t->arena, json, err))
        return el_fail_in(err, "%s", t->name);
    if (!tb_find_rows(&rows, root, t, hints, err))
        return false;
    *l = (list){.items = rows.items, .count = rows.count};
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

/* The next line after the first that is not blank. It is "" at the end, and "?" if it cannot be
 * found: an error shows when the line is read. */
static el_str second_line(tb_table *t)
{
    enum { MAX_BLANK_LINES = 1000 };
    const tb_line *line;
    el_error ignored;
    for (size_t ahead = 1; ahead < MAX_BLANK_LINES && tb_peek(&line, &t->text, ahead, &ignored);
         ahead++)
        if (!line || el_str_trim(el_str_of(line->text)).size)
            return el_str_of(line ? line->text : "");
    return el_str_of("?");
}

/* A program that waits for each answer sends no second line, so a pipe gets a second to end. */
static bool is_only_line(tb_table *t)
{
    const double give_up = el_now() + 1;
    while (!el_lines_ready(&t->text.lines) && el_now() < give_up)
        el_sleep(0.01);
    return el_lines_ready(&t->text.lines) && !second_line(t).size;
}

typedef enum { NO_VALUE, A_VALUE, A_VALUE_WITH_ROWS } line_content;

static line_content content_of(el_str line)
{
    el_arena arena = {0};
    const el_json *value;
    line_content content = NO_VALUE;
    if (el_json_parse_records(&value, &arena, line, &(el_error){0}))
        content = tb_may_hold_rows(value) ? A_VALUE_WITH_ROWS : A_VALUE;
    el_arena_free(&arena);
    return content;
}

/* It must be something that JSON Lines is not, though many a .json file is that. A line of JSON
 * Lines may be a list, so there the name decides. */
static bool recognise_json(const tb_clues *clues)
{
    const el_str first = clues->first_line;
    const bool is_named = el_path_has_ending(clues->path, ".json");
    if (el_str_is(first, "{") || el_str_is(first, "[") || el_str_starts(first, "[{"))
        return true;
    if (tb_is_named_json_lines(clues->path))
        return false;
    if (el_str_starts(first, "["))
        return is_named || el_str_starts(first, "[\"") || el_str_starts(first, "[[");
    if (!el_str_starts(first, "{")) /* a fence or a comment gets the parser's message */
        return is_named && (el_str_starts(first, "```") || strchr("/#", *first.data));
    if (clues->table->reading.sheet || el_str_ends(first, "[") || el_str_ends(first, "{"))
        return true;
    const line_content content = content_of(first);
    if (content == NO_VALUE)
        return is_named && content_of(second_line(clues->table)) == NO_VALUE;
    return content == A_VALUE_WITH_ROWS && is_only_line(clues->table);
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
    const bool ok = read_whole(&json, t, err) && parse_list(t, el_buffer_str(&json), hints, err);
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
    el_text_file file = {.path = t->path, .encoding = t->reading.encoding};
    el_buffer json = {0};
    if (t->plain_path != t->path)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s: YAML is not read from gzip; unpack it",
                       t->name);
    const bool ok =
        el_read_document_text(&json, &file, err) && parse_list(t, el_buffer_str(&json), hints, err);
    if (file.is_legacy)
        wb_notice(&t->observer, EL_LEGACY_NOTICE ", or give --encoding", t->name);
    el_buffer_free(&json);
    return ok;
}

const tb_reader tb_yaml_list_reader = {
    .kind = TB_LIST,
    .position = "item",
    .flags = "encoding, sheet",
    .state_size = sizeof(list),
    .recognise = recognise_yaml,
    .open = open_yaml,
    .next = next_row,
    .fraction_done = fraction_done,
};
