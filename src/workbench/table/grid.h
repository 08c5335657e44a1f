/* From records of cells to a header and rows: what CSV files and sheets have in common. It leaves
 * out titles, repeated headers and footers, each with a notice. */
#ifndef TB_GRID_H
#define TB_GRID_H

#include "workbench/table/header.h"

/* Reads the next record into `arena`. It may be blank, and its line_count is 0 at the end. */
typedef bool tb_read_cells_fn(tb_cells *record, tb_table *table, el_arena *arena, el_error *err);

/* Zeroed, it can be closed. */
typedef struct {
    tb_read_cells_fn *read;
    tb_cells ahead[TB_SAMPLE_RECORDS]; /* read and not yet given; none is blank */
    el_arena arenas[TB_SAMPLE_RECORDS];
    size_t count;
    bool ended;

    size_t next_line; /* the one after the last record that was taken */
    double fraction_done;
    bool has_key;       /* the rows start with a figure */
    bool drops_repeats; /* of the header */
    bool told_of_repeat, told_of_short_row;
} tb_grid;

/* Sets the table's header. */
bool tb_grid_open(tb_grid *grid, tb_table *table, tb_read_cells_fn *read, const tb_hints *hints,
                  el_error *err);
bool tb_grid_next(tb_row *row, tb_grid *grid, tb_table *table, el_error *err);
void tb_grid_close(tb_grid *grid);

#endif
