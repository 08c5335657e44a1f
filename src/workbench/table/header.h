/* Which of a table's first records is its header. */
#ifndef TB_HEADER_H
#define TB_HEADER_H

#include "workbench/table/table.h"

enum { TB_SAMPLE_RECORDS = 40 }; /* that are looked at */

typedef struct {
    size_t index;
    bool is_named; /* it has the columns that the user named */
} tb_header_choice;

/* `records` are one or more, and none is blank. */
tb_header_choice tb_choose_header(const tb_cells *records, size_t count, const tb_hints *hints);

#endif
