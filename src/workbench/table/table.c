#include "workbench/table/table.h"

#include <string.h>

#include "base/store.h"
#include "eligo_kit.h"
#include "kit/common/errors.h"

enum { MAX_LIST_BYTES = 256 << 20 };

static el_json string_of(el_str text)
{
    return (el_json){.type = EL_JSON_STRING, .count = (uint32_t)text.size, .text = text.data};
}

/* Allocates an object whose keys and values follow it in memory, for the caller to set. NULL when
 * out of memory. */
static el_json *new_record(el_arena *arena, size_t count)
{
    el_json *record = el_arena_new(arena, 1 + 2 * count, sizeof *record);
    if (record)
        *record = (el_json){.type = EL_JSON_OBJECT, .count = (uint32_t)count, .items = record + 1};
    return record;
}

static bool set_one(const el_json **out, el_arena *arena, const char *key, const el_json *value,
                    el_error *err)
{
    el_json *record = new_record(arena, 1);
    if (!record || !value->text)
        return el_fail_memory(err);
    record[1] = string_of(el_str_of(key));
    record[2] = *value;
    *out = record;
    return true;
}

/* ---- Opening ---- */

typedef struct {
    tb_table *table;
    const char *output;
} listing;

static bool is_hidden(const char *relative)
{
    const el_str name = el_path_name(relative);
    return *relative == '.' || strstr(relative, "/.") || el_str_is_nocase(name, "Thumbs.db") ||
           el_str_is_nocase(name, "desktop.ini");
}

static bool list_file(void *context, const char *relative, el_error *err)
{
    const listing *l = context;
    tb_table *t = l->table;
    el_buffer path = {0};
    el_putf(&path, "%s/%s", t->path, relative);
    if (el_str_ends(el_buffer_str(&path), ".resume"))
        el_buffer_cut(&path, path.size - strlen(".resume"));
    const bool is_output = l->output && el_is_same_file(l->output, el_buffer_str(&path).data);
    el_buffer_free(&path);
    if (is_output && !el_path_has_ending(relative, ".resume") && strcmp(l->output, "-") != 0 &&
        !el_path_has_ending(relative, ".csv") && !el_path_has_ending(relative, ".tsv") &&
        !el_path_has_ending(relative, ".jsonl"))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s is one of the folder's files, and would be overwritten", l->output);
    if (is_output || is_hidden(relative))
        return true;
    const char *copy = el_arena_copy(&t->arena, el_str_of(relative));
    if (!copy || !el_reserve(&t->items, &t->capacity, t->count + 1, sizeof *t->items))
        return el_fail_memory(err);
    t->items[t->count++] = string_of(el_str_of(copy));
    return true;
}

static bool set_list(tb_table *t, el_str json, el_error *err)
{
    const el_json *root;
    if (!el_json_parse(&root, &t->arena, json, ELIGO_ERR_REQUEST, err))
        return el_fail_in(err, "%s", t->name);
    t->kind = TB_LIST;
    t->count = root->type == EL_JSON_ARRAY ? root->count : 1;
    t->items = el_new(t->count, sizeof *t->items);
    for (size_t i = 0; t->items && i < t->count; i++)
        t->items[i] = root->type == EL_JSON_ARRAY ? root->items[i] : *root;
    return t->items || el_fail_memory(err);
}

static bool open_yaml(tb_table *t, el_error *err)
{
    eligo_error *error = NULL;
    char *json;
    const bool ok = el_check(eligo_read_document(&json, t->path, &error), &error, err) &&
                    set_list(t, el_str_of(json), err);
    eligo_string_free(json);
    return ok;
}

static bool open_json(tb_table *t, el_error *err)
{
    el_buffer json = {0};
    const tb_line *line;
    bool ok = tb_peek(&line, &t->text, 0, err);
    while (ok && line && json.size <= MAX_LIST_BYTES) {
        el_putf(&json, "%s\n", line->text);
        tb_consume_lines(&t->text, 1);
        ok = tb_peek(&line, &t->text, 0, err);
    }
    ok = ok && el_buffer_ok(&json, err) &&
         (!line || el_fail(err, ELIGO_ERR_TOO_LONG,
                           "%s: a JSON list is read whole, up to 256 MiB; JSON Lines has no limit",
                           t->name)) &&
         set_list(t, el_buffer_str(&json), err);
    el_buffer_free(&json);
    return ok;
}

static bool open_csv(tb_table *t, tb_hints hints, el_error *err)
{
    tb_cells cells;
    t->delimiter = hints.delimiter;
    if (!tb_find_header(&cells, &t->delimiter, &t->text, hints.columns, hints.column_count,
                        &t->arena, err))
        return false;
    el_json *header = new_record(&t->arena, cells.count);
    for (size_t i = 0; header && i < cells.count; i++) {
        header[1 + 2 * i] = string_of(cells.cells[i]);
        header[2 + 2 * i] = string_of(el_str_of(""));
    }
    t->header = header;
    return header || el_fail_memory(err);
}

static bool open_text(tb_table *t, tb_hints hints, el_error *err)
{
    const tb_line *line;
    if (!el_lines_open(&t->text.lines, t->path, err))
        return false;
    for (size_t ahead = 0; true; ahead++) {
        if (!tb_peek(&line, &t->text, ahead, err))
            return false;
        if (!line || el_str_trim(el_str_of(line->text)).size)
            break;
    }
    const el_str first = el_str_trim(el_str_of(line ? line->text : ""));
    const bool lines =
        el_path_has_ending(t->path, ".jsonl") || el_path_has_ending(t->path, ".ndjson");
    if (el_path_has_ending(t->path, ".csv") || el_path_has_ending(t->path, ".tsv") || !line)
        return open_csv(t, hints, err);
    if (el_str_is(first, "{") || el_str_is(first, "[") || el_str_starts(first, "[{") ||
        (!lines && el_str_starts(first, "[\"")))
        return open_json(t, err);
    t->kind = lines || *first.data == '{' ? TB_LINES : TB_CSV;
    return t->kind == TB_LINES || open_csv(t, hints, err);
}

bool tb_open(tb_table *t, const char *path, tb_hints hints, el_error *err)
{
    *t = (tb_table){.path = path, .name = el_input_name(path)};
    if (strcmp(path, "-") != 0 && el_path_stat(path, &t->size) == EL_PATH_FOLDER) {
        const el_json empty = string_of(el_str_of(""));
        t->kind = TB_FOLDER;
        return el_walk(path, true, list_file, &(listing){t, hints.output}, err) &&
               set_one(&t->header, &t->arena, "file", &empty, err) &&
               (t->count || el_fail(err, ELIGO_ERR_ARGUMENT, "%s: the folder has no files", path));
    }
    const bool yaml = el_path_has_ending(path, ".yaml") || el_path_has_ending(path, ".yml");
    return (yaml ? open_yaml(t, err) : open_text(t, hints, err)) || el_fail_input(err);
}

void tb_close(tb_table *t)
{
    tb_text_close(&t->text);
    free(t->items);
    el_arena_free(&t->arena);
}

/* ---- Rows ---- */

#define DAMAGED "some of its bytes are not text in the file's encoding"

/* Cells beyond the header's join the last, so that the output loses none. */
static bool make_row(tb_row *row, const tb_table *t, const tb_cells *cells, el_error *err)
{
    const size_t width = t->header->count;
    el_json *record = new_record(&row->arena, width);
    el_buffer last = {0};
    for (size_t i = 0; record && i < width; i++) {
        record[1 + 2 * i] = t->header->items[2 * i];
        record[2 + 2 * i] = string_of(i < cells->count ? cells->cells[i] : el_str_of(""));
    }
    for (size_t i = width - 1; cells->extent > width && i < cells->extent; i++)
        el_putf(&last, "%.*s%s", i >= width, &t->delimiter, cells->cells[i].data);
    if (record && last.size)
        record[2 * width] =
            string_of((el_str){el_arena_copy(&row->arena, el_buffer_str(&last)), last.size});
    const bool ok = record && !last.failed && record[2 * width].text;
    el_buffer_free(&last);
    row->record = record;
    row->line = cells->line;
    row->fault = NULL;
    if (cells->damaged)
        row->fault = DAMAGED;
    else if (cells->unquoted && cells->count != width)
        row->fault = "a quote is opened and never closed";
    else if (cells->extent > width)
        row->fault =
            "it has more cells than the header; a cell with the delimiter in it needs quotes";
    return ok || el_fail_memory(err);
}

static bool next_of_csv(tb_row *row, tb_table *t, el_error *err)
{
    tb_cells cells;
    do {
        el_arena_free(&row->arena);
        if (!tb_read_cells(&cells, &t->text, 0, t->delimiter, &row->arena, err))
            return false;
        tb_consume_lines(&t->text, cells.line_count);
    } while (cells.line_count && !cells.filled);
    return !cells.line_count || make_row(row, t, &cells, err);
}

static bool set_value(tb_row *row, const el_json *value, el_error *err)
{
    el_json copy = *value;
    copy.text = copy.text ? copy.text : "";
    row->record = value;
    return value->type == EL_JSON_OBJECT || set_one(&row->record, &row->arena, "state", &copy, err);
}

static bool next_of_lines(tb_row *row, tb_table *t, el_error *err)
{
    const tb_line *line;
    const el_json *value;
    while (true) {
        if (!tb_peek(&line, &t->text, 0, err))
            return false;
        if (!line)
            return true;
        if (el_str_trim(el_str_of(line->text)).size)
            break;
        tb_consume_lines(&t->text, 1);
    }
    const el_str text = {line->text, line->size};
    bool ok = !line->damaged && el_json_parse(&value, &row->arena, text, ELIGO_ERR_REQUEST, err);
    row->line = line->number;
    if (ok) {
        ok = set_value(row, value, err);
    } else if (line->damaged || err->status == ELIGO_ERR_REQUEST) {
        const el_json whole = string_of((el_str){el_arena_copy(&row->arena, text), text.size});
        row->fault = line->damaged
                         ? DAMAGED
                         : el_arena_format(&row->arena, "it is not JSON: %s", err->message);
        ok = (row->fault || el_fail_memory(err)) &&
             set_one(&row->record, &row->arena, "line", &whole, err);
    }
    tb_consume_lines(&t->text, 1);
    return ok;
}

bool tb_next(tb_row *row, tb_table *t, el_error *err)
{
    *row = (tb_row){0};
    if (t->kind == TB_CSV)
        return next_of_csv(row, t, err);
    if (t->kind == TB_LINES)
        return next_of_lines(row, t, err);
    if (t->next == t->count)
        return true;
    const el_json *item = &t->items[t->next++];
    row->line = t->next;
    return t->kind == TB_FOLDER ? set_one(&row->record, &row->arena, "file", item, err)
                                : set_value(row, item, err);
}

bool tb_is_ready(const tb_table *t)
{
    return t->kind >= TB_LIST || t->text.count || el_lines_ready(&t->text.lines);
}

double tb_fraction_done(const tb_table *t)
{
    if (t->kind >= TB_LIST)
        return t->count ? (double)t->next / (double)t->count : 1;
    return t->size ? (double)t->text.bytes / (double)t->size : -1;
}

bool tb_blame(const tb_table *t, const tb_row *row, el_error *err)
{
    return el_fail_in(err, "%s: %s %zu", t->name, t->kind >= TB_LIST ? "item" : "line", row->line);
}
