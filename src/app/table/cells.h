/* Lines that can be looked at before they are taken, and the CSV records that they make. */
#ifndef TB_CELLS_H
#define TB_CELLS_H

#include "base/lines.h"

typedef struct {
    char *text;
    size_t size, number;
    bool damaged;
    uint64_t end; /* the file's bytes up to here */
} tb_line;

/* Open `lines`, and zero the rest. */
typedef struct {
    el_lines lines;
    tb_line *buffered;
    size_t first, count, capacity; /* of `buffered`; those before the first are taken */
    uint64_t bytes;                /* that are taken */
} tb_text;

/* The line so many after the next. *line is NULL beyond the end. It lasts until the next call. */
bool tb_peek(const tb_line **line, tb_text *text, size_t ahead, el_error *err);
void tb_consume_lines(tb_text *text, size_t count);
void tb_text_close(tb_text *text);

typedef struct {
    el_str *cells;
    size_t count;
    size_t filled, extent;   /* how many are not blank, and one past the last of those */
    size_t line, line_count; /* the second is 0 beyond the end */
    bool damaged;
    bool unquoted; /* a quote never closed, so the line's quotes were taken as text */
} tb_cells;

/* Reads the record that starts so many lines after the next into `arena`, and takes no line. With a
 * delimiter of 0, a record is one cell. */
bool tb_read_cells(tb_cells *record, tb_text *text, size_t ahead, char delimiter, el_arena *arena,
                   el_error *err);

/* Finds the delimiter, unless it is given, and reads the header. Its line and those above it are
 * taken. `wanted` are the names of some columns that it must have, or NULL. */
bool tb_find_header(tb_cells *header, char *delimiter, tb_text *text, const el_str *wanted,
                    size_t wanted_count, el_arena *arena, el_error *err);

#endif
