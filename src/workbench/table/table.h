/* Rows, one at a time: of a CSV, TSV or JSON Lines file, a JSON or YAML list, or a folder. */
#ifndef TB_TABLE_H
#define TB_TABLE_H

#include "base/json.h"
#include "workbench/observer.h"
#include "workbench/table/cells.h"

#define TB_FILE_COLUMN "file" /* a folder's only one */

typedef enum { TB_CSV, TB_LINES, TB_LIST, TB_FOLDER } tb_kind;

typedef struct tb_reader tb_reader;

typedef struct {
    const char *path, *name; /* as given, and for messages */
    tb_kind kind;
    const el_json *header; /* of a CSV file or a folder: a record whose values are empty */
    char delimiter;        /* 0 if there is one column */

    const tb_reader *reader;
    void *state;   /* the reader's own */
    tb_text text;  /* zeroed, unless the reader reads text */
    uint64_t size; /* of a regular file */
    el_arena arena;
} tb_table;

typedef struct {
    const el_str *columns; /* that its header must have */
    size_t column_count;
    char delimiter;       /* 0 to find it */
    const char *output;   /* the output's path, which a folder's listing leaves out */
    wb_observer observer; /* hears of lines that are left out */
} tb_hints;

/* "-" is standard input. Close it even after a failure. */
bool tb_open(tb_table *table, const char *path, tb_hints hints, el_error *err);
void tb_close(tb_table *table);

/* Zeroed, it can be freed. */
typedef struct {
    const el_json *record; /* an object; NULL after the last row */
    size_t line;           /* or its position in a list or a folder, from 1 */
    const char *fault;     /* why it cannot be asked about, or NULL */
    el_arena arena;
} tb_row;

/* Reads the next row, skipping blank ones. A malformed row is not a failure: it has a fault, and
 * its text in the record. */
bool tb_next(tb_row *row, tb_table *table, el_error *err);

/* False if reading the next row would block on a pipe. */
bool tb_is_ready(const tb_table *table);

/* The fraction of the input that has been read, or -1 if that is not known. */
double tb_fraction_done(const tb_table *table);

/* A folder's file, as a string with its relative path. NULL past the last, or if the table is not a
 * folder. */
const el_json *tb_folder_file(const tb_table *table, size_t index);

/* Whether a file's name says that it is JSON Lines. */
bool tb_is_named_json_lines(const char *path);

/* Puts the table's name and the row's line in front of the error, and is false. */
bool tb_blame(const tb_table *table, const tb_row *row, el_error *err);

#endif
