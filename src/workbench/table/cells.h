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
    size_t legacy_line;            /* the first that was taken for Windows-1252, or 0 */
} tb_text;

/* Looks `ahead` lines past the next one, and consumes none. *line is NULL beyond the end, and is
 * valid until the next call. */
bool tb_peek(const tb_line **line, tb_text *text, size_t ahead, el_error *err);
void tb_consume_lines(tb_text *text, size_t count);
void tb_text_close(tb_text *text);

/* What a workbook stores for a cell, whose text is how that is shown. */
typedef struct {
    enum { TB_STORED_TEXT, TB_STORED_NUMBER, TB_STORED_TRUTH } type;
    double number;
    const char *format; /* a number format such as "0.0%", or NULL for General */
} tb_stored;

/* A record of a CSV file, or a row of a sheet. */
typedef struct {
    el_str *cells;           /* each ends with NUL */
    const tb_stored *stored; /* by cell; NULL in a CSV file */
    size_t count;
    size_t filled, extent;   /* cells that are not blank, and the index past the last of them */
    size_t line, line_count; /* the first line's number; line_count is 0 beyond the end */
    double fraction_done;    /* of the input, once this is read; -1 if that is not known */
    const char *fault;       /* why it cannot be asked about, or NULL */
} tb_cells;

/* Sets `filled` and `extent`. */
void tb_measure_cells(tb_cells *record);

#define TB_DAMAGED "some of its bytes are not text in the file's encoding, which --encoding names"

typedef enum {
    TB_STRICT,      /* as RFC 4180 has it */
    TB_BACKSLASHED, /* the same, but with \" for a quote inside a cell */
    TB_LENIENT,     /* a quote inside a cell need not be doubled, as in 5" disk */
    TB_LITERAL      /* quotes are text */
} tb_grammar;

typedef struct {
    char delimiter; /* with 0, a record is one cell */
    tb_grammar grammar;
    size_t max_lines;
} tb_parsing;

/* Parses the record that starts `ahead` lines past the next one into `arena`, and consumes no line.
 * If it is not valid, or does not end in time, it has no cells. */
bool tb_parse_cells(tb_cells *record, tb_text *text, size_t ahead, tb_parsing parsing,
                    el_arena *arena, el_error *err);

#endif
