/* Where a CSV record ends, in files that quote as RFC 4180 says and in those that do not. */
#ifndef TB_QUOTING_H
#define TB_QUOTING_H

#include "workbench/table/cells.h"

typedef enum { TB_ANY_QUOTES, TB_DOUBLE_QUOTES, TB_BACKSLASH_QUOTES, TB_NO_QUOTES } tb_quotes;

typedef struct {
    char delimiter; /* 0 if there is one column */
    tb_quotes quotes;
    size_t width; /* the header's cells, or 0 before that is known */
    bool is_csv;  /* by its name, so a quoted line break in its one column is no surprise */
} tb_syntax;

/* A reading that the user should hear of. */
typedef enum {
    TB_NO_DOUBT,
    TB_TOOK_BACKSLASHES,
    TB_JOINED_LINES,     /* that might be rows of their own */
    TB_KEPT_LINES_APART, /* that a quote might join */
    TB_DOUBTS
} tb_doubt;

/* Reads the record that starts `ahead` lines past the next one into `arena`, and consumes no line.
 * One whose end cannot be told has a fault, and takes in the lines that seem to belong to it. */
bool tb_read_record(tb_cells *record, tb_doubt *doubt, tb_text *text, size_t ahead,
                    const tb_syntax *syntax, el_arena *arena, el_error *err);

#endif
