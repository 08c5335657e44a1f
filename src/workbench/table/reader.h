/* What an input format provides. To add one, write its row in a file of its own, and name the row
 * below and in the list in table.c. */
#ifndef TB_READER_H
#define TB_READER_H

#include "workbench/table/table.h"

/* What a format is recognised by. A reader gets those that it `needs`. */
typedef struct {
    const char *path; /* without a last ".gz" */
    bool is_folder;
    el_str start;      /* the first bytes */
    el_str first_line; /* the first that is not blank, trimmed */
    tb_table *table;   /* for a look at further lines */
} tb_clues;

struct tb_reader {
    tb_kind kind;
    const char *position; /* what a row's number counts: "line", "row" or "item" */
    /* `table->input` or `table->text` is opened for it, since what it was recognised by cannot be
     * read from a pipe again. */
    enum { TB_NEEDS_PATH, TB_NEEDS_BYTES, TB_NEEDS_TEXT } needs;
    const char *flags; /* the parts of a tb_reading that it heeds, such as "encoding, sheet" */
    size_t state_size; /* of `table->state`, which is zeroed before open() */

    bool (*recognise)(const tb_clues *clues);
    /* Sets the table's header and delimiter, if it has them. NULL if there is nothing to do. */
    bool (*open)(tb_table *table, const tb_hints *hints, el_error *err);
    /* `row` comes zeroed, and is left without a record after the last. */
    bool (*next)(tb_row *row, tb_table *table, el_error *err);
    /* NULL if next() never waits. */
    bool (*is_ready)(const tb_table *table);
    double (*fraction_done)(const tb_table *table);
    /* Frees what is not in the table's arena, even if open() failed. May be NULL. */
    void (*close)(tb_table *table);
};

extern const tb_reader tb_csv_reader, tb_json_lines_reader, tb_json_list_reader,
    tb_yaml_list_reader, tb_folder_reader, tb_workbook_reader;

/* ---- In rows.c, for table.c ---- */

/* Reads every row, and holds those of the sample. */
bool tb_draw_sample(tb_table *table, el_error *err);
/* Gives a notice, once, if a line so far was taken for Windows-1252. */
void tb_tell_of_encoding(tb_table *table);

/* ---- For the readers to share ---- */

enum { TB_MAX_DOCUMENT_BYTES = 256 << 20 }; /* of JSON that is read whole */

/* For a reader that consumes `table->text` as it gives rows. */
bool tb_text_is_ready(const tb_table *table);
double tb_text_fraction_done(const tb_table *table);

/* Allocates an object of `count` members. Their keys and values, which alternate, are at *members
 * for the caller to set. NULL when out of memory. */
const el_json *tb_new_record(el_json **members, el_arena *arena, size_t count);

/* Makes the record {key: value}. */
bool tb_record_of(const el_json **record, el_arena *arena, const char *key, el_json value,
                  el_error *err);

/* An object is the row's record as it is. Any other value becomes {"state": value}. */
bool tb_set_row(tb_row *row, const el_json *value, el_error *err);

#endif
