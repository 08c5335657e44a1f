/* What an output format provides. To add one, write its row in a file of its own, and name the row
 * below and in the list in writer.c. */
#ifndef TB_WRITER_FORMAT_H
#define TB_WRITER_FORMAT_H

#include "workbench/table/writer.h"

/* The functions append to `w->text`, which remembers if memory ran out. */
struct tb_writer_format {
    /* Rows are JSON objects, which name their own columns. Otherwise a header names them once. */
    bool is_json;
    size_t max_columns; /* or 0 */
    size_t state_size;  /* of `w->state`, which is zeroed before open() */

    /* Whether the output's name asks for this format. */
    bool (*recognise)(const char *output);
    /* NULL if there is nothing to do. */
    void (*open)(tb_writer *w, const tb_table *table, const char *output);

    /* These write the input's own columns. begin_header() is NULL for JSON. */
    void (*begin_header)(tb_writer *w, const tb_table *table);
    void (*begin_row)(tb_writer *w, const tb_row *row);
    /* An added column is its name in a header, its value in a row, and both in a JSON row. */
    void (*add_name)(tb_writer *w, el_str name);
    void (*add_text)(tb_writer *w, el_str text);     /* no value, if its data is NULL */
    void (*add_number)(tb_writer *w, double number); /* no value, if it is NaN */
    void (*end_row)(tb_writer *w);
    wb_pack_fn *pack; /* NULL if what those write is the output itself */
};

extern const tb_writer_format tb_csv_writer, tb_json_lines_writer, tb_workbook_writer;

wb_pack_fn tb_pack_gzip;

#endif
