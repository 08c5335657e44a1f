#include "workbench/table/writer.h"

#include <assert.h>
#include <string.h>

#include "base/file.h"
#include "workbench/finished.h"
#include "workbench/table/names.h"
#include "workbench/table/writer_format.h"

static const tb_writer_format *const formats[] = {&tb_csv_writer, &tb_json_lines_writer,
                                                  &tb_workbook_writer};

/* NULL if the output's name promises a format that is not written. */
static const tb_writer_format *choose_format(const tb_table *table, const char *output, bool json)
{
    for (size_t i = 0; i < EL_COUNT(formats); i++)
        if (formats[i]->recognise(output))
            return formats[i];
    if (el_path_has_ending(output, ".json") || wb_promises_another_format(output))
        return NULL;
    return json || !table->header ? &tb_json_lines_writer : &tb_csv_writer;
}

/* A repeated name gets a number, since most readers of JSON keep only the last. */
static bool make_keys(tb_writer *w, const el_json *header)
{
    el_map taken = {0}; /* by name: the last number that it got */
    el_str *keys = el_arena_new(&w->arena, header->count, sizeof *keys);
    bool ok = keys != NULL;
    for (size_t i = 0; ok && i < header->count; i++)
        ok = el_map_add(&taken, el_json_key(header, i), 0) != SIZE_MAX;
    for (size_t i = 0; ok && i < header->count; i++) {
        const el_str name = el_json_key(header, i);
        size_t *number = el_map_at(&taken, name);
        do {
            ok = number != NULL;
            const char *key = ok && ++*number > 1
                                  ? el_arena_format(&w->arena, "%s %zu", name.data, *number)
                                  : name.data;
            ok = ok && key;
            keys[i] = el_str_of(ok ? key : "");
        } while (ok && *number > 1 && el_map_get(&taken, keys[i]) != SIZE_MAX);
    }
    el_map_free(&taken);
    w->keys = keys;
    return ok;
}

bool tb_writer_open(tb_writer *w, const tb_table *t, const char *output, bool json, el_error *err)
{
    *w = (tb_writer){0};
    const char *plain = wb_without_gz(output, &w->arena);
    if (!plain)
        return el_fail_memory(err);
    w->format = choose_format(t, plain, json);
    if (!w->format || (w->format->pack && plain != output))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s: the output is a workbook, CSV, TSV or JSON Lines, so end its name in "
                       ".xlsx, .csv, .tsv or .jsonl; .gz may follow the last three",
                       output);
    if (!w->format->is_json && !t->header)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s: JSON records need not have the same columns, so their output is JSON "
                       "Lines; end its name in .jsonl",
                       output);
    w->json = w->format->is_json;
    w->pack = plain == output ? w->format->pack : tb_pack_gzip;
    w->state = el_new(1, w->format->state_size);
    if (!w->state || (w->json && t->header && !make_keys(w, t->header)))
        return el_fail_memory(err);
    if (w->format->open)
        w->format->open(w, t, plain);
    return true;
}

static void forget_names(tb_writer *w)
{
    tb_name_index_free(&w->own_names);
    el_map_free(&w->added_names);
}

void tb_writer_close(tb_writer *w)
{
    free(w->state);
    el_arena_free(&w->arena);
    el_buffer_free(&w->text);
    forget_names(w);
}

static void begin(tb_writer *w, const el_json *record, bool is_header)
{
    w->is_header = is_header;
    w->own_count = record->count;
    forget_names(w);
    if (w->json || is_header)
        w->text.failed |= !tb_index_members(&w->own_names, record);
}

void tb_begin_row(tb_writer *w, const tb_row *row)
{
    begin(w, row->record, false);
    w->format->begin_row(w, row);
}

void tb_begin_header(tb_writer *w, const tb_table *table)
{
    assert(!w->json && table->header);
    begin(w, table->header, true);
    w->format->begin_header(w, table);
}

static bool is_taken(tb_writer *w, el_str name)
{
    return el_map_get(&w->added_names, name) != SIZE_MAX ||
           tb_look_up(&w->own_names, name) != SIZE_MAX;
}

/* Writes the column's name where one is due: in the header, or in every row of JSON. */
static void name_column(tb_writer *w, el_str name, const char *ending)
{
    el_buffer whole = {0};
    if (!w->json && !w->is_header)
        return;
    for (size_t prefixes = 0; !whole.failed && (!prefixes || is_taken(w, el_buffer_str(&whole)));
         prefixes++) {
        el_buffer_cut(&whole, 0);
        for (size_t i = 0; i < prefixes; i++)
            el_put(&whole, "eligo_");
        el_put_str(&whole, name);
        el_put(&whole, ending);
    }
    w->format->add_name(w, el_buffer_str(&whole));
    w->text.failed |= whole.failed || w->own_names.folded.failed ||
                      el_map_add(&w->added_names, el_buffer_str(&whole), 0) == SIZE_MAX;
    el_buffer_free(&whole);
}

void tb_add_text(tb_writer *w, el_str name, const char *ending, el_str text)
{
    name_column(w, name, ending);
    if (!w->is_header)
        w->format->add_text(w, text);
}

void tb_add_number(tb_writer *w, el_str name, const char *ending, double number)
{
    name_column(w, name, ending);
    if (!w->is_header)
        w->format->add_number(w, number);
}

void tb_add_json(tb_writer *w, const char *name, const char *json)
{
    assert(w->json);
    name_column(w, el_str_of(name), "");
    el_put(&w->text, json ? json : "null");
}

void tb_end_row(tb_writer *w)
{
    w->format->end_row(w);
}

bool tb_check_width(const tb_writer *w, el_error *err)
{
    const size_t count = w->own_count + w->added_names.count, max = w->format->max_columns;
    return !max || count <= max ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "the output would have %zu columns, and its format holds %zu; write CSV", count,
                   max);
}
