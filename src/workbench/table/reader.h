/* What an input format provides. To add one, write its row in a file of its own, and name the row
 * below and in the list in table.c. */
#ifndef TB_READER_H
#define TB_READER_H

#include "workbench/table/table.h"

/* What a format is recognised by. */
typedef struct {
    const char *path;
    bool is_folder;
    el_str first_line; /* the first that is not blank, trimmed; only for a reader of text */
} tb_clues;

struct tb_reader {
    tb_kind kind;
    const char *position; /* what a row's number counts: "line" or "item" */
    /* Whether it reads `table->text`. That is opened for it, since the lines that it was recognised
     * by cannot be read from a pipe again. */
    bool reads_text;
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
    tb_yaml_list_reader, tb_folder_reader;

/* ---- For the readers to share ---- */

#define TB_DAMAGED "some of its bytes are not text in the file's encoding"

/* For a reader that consumes `table->text` as it gives rows. */
bool tb_text_is_ready(const tb_table *table);
double tb_text_fraction_done(const tb_table *table);

/* A JSON string that points to `text`. */
static inline el_json tb_string(el_str text)
{
    return (el_json){.type = EL_JSON_STRING, .count = (uint32_t)text.size, .text = text.data};
}

/* Allocates an object of `count` members. Their keys and values, which alternate, are at *members
 * for the caller to set. NULL when out of memory. */
const el_json *tb_new_record(el_json **members, el_arena *arena, size_t count);

/* Makes the record {key: value}. */
bool tb_record_of(const el_json **record, el_arena *arena, const char *key, el_json value,
                  el_error *err);

/* An object is the row's record as it is. Any other value becomes {"state": value}. */
bool tb_set_row(tb_row *row, const el_json *value, el_error *err);

#endif
