/* Writes the input's rows back out, each with more columns after its own. */
#ifndef TB_WRITER_H
#define TB_WRITER_H

#include "workbench/finished.h"
#include "workbench/table/names.h"
#include "workbench/table/table.h"

typedef struct tb_writer_format tb_writer_format;

typedef struct {
    el_buffer text;     /* the caller empties it */
    bool json;          /* the rows are JSON objects, and there is no header */
    wb_pack_fn *pack;   /* makes the output from the whole text, or is NULL if that is the output */
    const el_str *keys; /* of a header's columns in JSON, where no two may be alike; or NULL */
    el_arena arena;
    const tb_writer_format *format;
    void *state; /* the format's own */

    /* Of the current row */
    bool is_header;          /* names are written instead of values */
    tb_name_index own_names; /* where names are written: those of the input's columns */
    el_map added_names;
    size_t own_count;
} tb_writer;

/* The format follows the output's extension, or else the table's own format. */
bool tb_writer_open(tb_writer *w, const tb_table *table, const char *output, bool json,
                    el_error *err);
void tb_writer_close(tb_writer *w);

/* Begins a row with the record's own cells. For the header, call tb_begin_header() instead and then
 * the same tb_add_*() calls, which write the columns' names. */
void tb_begin_row(tb_writer *w, const tb_row *row);
void tb_begin_header(tb_writer *w, const tb_table *table);

/* A column's name is `name` followed by `ending`, with "eligo_" in front if the row already has
 * that name. Text whose data is NULL, and a number that is NaN, leave the cell empty. */
void tb_add_text(tb_writer *w, el_str name, const char *ending, el_str text);
void tb_add_number(tb_writer *w, el_str name, const char *ending, double number);
/* For JSON Lines alone. */
void tb_add_json(tb_writer *w, const char *name, const char *json);
void tb_end_row(tb_writer *w);

/* After the header: fails if the format cannot hold its columns. */
bool tb_check_width(const tb_writer *w, el_error *err);

#endif
