/* Rows, one at a time: of a CSV, TSV or JSON Lines file, a workbook, a JSON or YAML document, or a
 * folder. */
#ifndef TB_TABLE_H
#define TB_TABLE_H

#include "base/json.h"
#include "workbench/input.h"
#include "workbench/observer.h"
#include "workbench/table/quoting.h"

#define TB_FILE_COLUMN "file" /* a folder's only one */

#define TB_NO_DELIMITER '\n' /* each line is one cell */

typedef enum { TB_CSV, TB_SHEET, TB_LINES, TB_LIST, TB_FOLDER } tb_kind;

typedef struct tb_reader tb_reader;

/* What the user says of how to read a table. Zeroed, all is found, and every row is read. */
typedef struct {
    char delimiter;
    tb_quotes quotes;
    const char *encoding; /* a name for iconv */
    const char *sheet;    /* of a workbook, or the member of a JSON object that holds the rows */
    size_t header_row;    /* its line, from 1 */
    bool no_header;
    size_t limit;  /* only the first so many rows */
    size_t sample; /* only so many of those, drawn at random, and always the same */
} tb_reading;

typedef struct {
    const el_str *columns; /* that its header must have; each may be a list such as "a, b" */
    size_t column_count;
    tb_reading reading;
    const char *output;   /* the output's path, which a folder's listing leaves out */
    wb_observer observer; /* hears of what is assumed, and of what is left out */
} tb_hints;

/* Zeroed, it can be freed. */
typedef struct {
    const el_json *record;   /* an object; NULL after the last row */
    const tb_stored *stored; /* by member, for a row of a sheet; otherwise NULL */
    size_t line;             /* or its position in a list or a folder, from 1 */
    size_t number;           /* among all the rows, from 1 */
    const char *fault;       /* why it cannot be asked about, or NULL */
    el_arena arena;
} tb_row;

/* It must not move. */
typedef struct {
    const char *path, *name; /* as given, and for messages */
    const char *plain_path;  /* without a last ".gz" */
    tb_kind kind;
    const el_json *header; /* of CSV, a sheet or a folder: a record whose values are empty */
    char delimiter;        /* 0 if there is one column, or it is no CSV file */
    size_t skipped_files;  /* of a folder */

    const tb_reader *reader;
    void *state;    /* the reader's own */
    wb_input input; /* these two are zeroed, unless the reader needs them */
    tb_text text;
    wb_observer observer;
    bool told_of_encoding;

    tb_reading reading;
    size_t rows_read;
    tb_row *held; /* rows that were read ahead: the sample, or the first */
    size_t held_count, held_capacity, held_given;
    el_arena arena;
} tb_table;

/* Whether its records are of text cells, whose names and blanks come from a spreadsheet. */
static inline bool tb_has_cells(const tb_table *table)
{
    return table->kind == TB_CSV || table->kind == TB_SHEET;
}

/* "-" is standard input. Close it even after a failure. */
bool tb_open(tb_table *table, const char *path, tb_hints hints, el_error *err);
void tb_close(tb_table *table);

/* Reads the next row, skipping blank ones. A malformed row is not a failure: it has a fault, and
 * its text in the record. */
bool tb_next(tb_row *row, tb_table *table, el_error *err);

/* The header, or else the first record, which it does not consume. NULL if there is neither. */
bool tb_first_record(const el_json **record, tb_table *table, el_error *err);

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
