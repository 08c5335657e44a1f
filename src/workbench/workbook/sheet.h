/* A sheet's rows, one at a time. */
#ifndef XL_SHEET_H
#define XL_SHEET_H

#include "workbench/table/cells.h"
#include "workbench/workbook/workbook.h"

typedef struct xl_sheet xl_sheet;

/* What a first pass over all of a sheet has found. Rows and columns count from 1, or are 0. */
typedef struct {
    size_t width, last_row; /* of the cells that are not blank */
    size_t hidden_rows;
    size_t uncomputed_row, uncomputed_column; /* the first formula without a stored value */
} xl_survey;

/* It reads the sheet through once, so damage shows before any row is used. Close it even after a
 * failure. */
bool xl_sheet_open(xl_sheet **sheet, xl_survey *survey, const xl_workbook *workbook,
                   const xl_sheet_entry *entry, el_error *err);
void xl_sheet_close(xl_sheet *sheet);

/* The next row that is not blank, with the survey's width. Its line_count is 0 at the end. */
bool xl_sheet_read(tb_cells *row, xl_sheet *sheet, el_arena *arena, el_error *err);

#endif
