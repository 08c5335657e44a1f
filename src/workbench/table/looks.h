/* What cells look like. It is the only evidence for which line is a header, and where a row ends.
 */
#ifndef TB_LOOKS_H
#define TB_LOOKS_H

#include "workbench/table/cells.h"

/* A number, a date or an id such as A-17: it has digits, and no more letters than those. */
bool tb_is_figure(el_str cell);

/* Whether the column has figures and nothing else in these records, but for blanks. */
bool tb_is_column_of_figures(const tb_cells *records, size_t count, size_t column);

/* A word that is far more often a column's name than a value, such as "message". */
bool tb_is_common_name(el_str cell);

typedef enum { TB_LOOKS_UNCLEAR, TB_LOOKS_LIKE_NAMES, TB_LOOKS_LIKE_DATA } tb_look;

/* Judges the first of these records by those that follow it. */
tb_look tb_look_of(const tb_cells *records, size_t count);

/* Whether its first cell says "Total", and the rest are figures. */
bool tb_is_total(const tb_cells *record);

#endif
