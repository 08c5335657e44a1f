/* Which character parts a CSV file's cells, going by its first records. */
#ifndef TB_DELIMITER_H
#define TB_DELIMITER_H

#include "workbench/table/table.h"

/* Sets the syntax's delimiter and width, and gives a notice if another delimiter fits too. It
 * consumes no line. */
bool tb_find_delimiter(tb_syntax *syntax, tb_text *text, const tb_hints *hints, el_error *err);

#endif
