#include "workbench/table/writer.h"

#include <assert.h>
#include <string.h>

#include "base/file.h"
#include "workbench/finished.h"
#include "workbench/table/names.h"
#include "workbench/table/writer_format.h"

static const tb_writer_format *const formats[] = {&tb_csv_writer, &tb_json_lines_writer};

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

bool tb_writer_open(tb_writer *w, const tb_table *t, const char *output, bool json, el_error *err)
{
    *w = (tb_writer){.format = choose_format(t, output, json)};
    if (!w->format)
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "%s: the output is CSV, TSV or JSON Lines, so end its name in .csv, .tsv or .jsonl",
            output);
    w->json = w->format->is_json;
    w->state = el_new(1, w->format->state_size);
    if (!w->state)
        return el_fail_memory(err);
    return !w->format->open || w->format->open(w, t, output, err);
}

static void forget_names(tb_writer *w)
{
    tb_name_index_free(&w->own_names);
    el_map_free(&w->added_names);
}

void tb_writer_close(tb_writer *w)
{
    free(w->state);
    el_buffer_free(&w->text);
    forget_names(w);
}

static void begin(tb_writer *w, const el_json *record, bool is_header)
{
    w->is_header = is_header;
    forget_names(w);
    if (w->json || is_header)
        w->text.failed |= !tb_index_members(&w->own_names, record);
}

void tb_begin_row(tb_writer *w, const el_json *record)
{
    begin(w, record, false);
    w->format->begin_row(w, record);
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
