/* A line reader with lookahead, and the CSV records that its lines make. */
#ifndef TB_CELLS_H
#define TB_CELLS_H

#include "base/lines.h"

typedef struct {
    char *text;
    size_t size, number;
    bool damaged;
    uint64_t end; /* the offset in the file just past this line */
} tb_line;

/* To set one up, open `lines` and zero the rest. */
typedef struct {
    el_lines lines;
    tb_line *buffered;
    size_t first, count, capacity; /* of `buffered`; the lines before `first` are consumed */
    uint64_t bytes;                /* consumed so far */
} tb_text;

/* Looks `ahead` lines past the next one, and consumes none. *line is NULL beyond the end, and is
 * valid until the next call. */
bool tb_peek(const tb_line **line, tb_text *text, size_t ahead, el_error *err);
void tb_consume_lines(tb_text *text, size_t count);
void tb_text_close(tb_text *text);

typedef struct {
    el_str *cells;
    size_t count;
    size_t filled, extent;   /* cells that are not blank, and the index past the last of them */
    size_t line, line_count; /* the first line's number; line_count is 0 beyond the end */
    bool damaged;
    bool unquoted; /* a quote never closed, so the line's quotes were taken as text */
} tb_cells;

/* Parses the record that starts `ahead` lines past the next one into `arena`, and consumes no line.
 * With a delimiter of 0, a record is one cell. */
bool tb_read_cells(tb_cells *record, tb_text *text, size_t ahead, char delimiter, el_arena *arena,
                   el_error *err);

#endif
