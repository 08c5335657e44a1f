/* Finding a CSV file's delimiter and header, from its first records. */
#ifndef TB_HEADER_H
#define TB_HEADER_H

#include "workbench/table/table.h"

/* Reads the header, and consumes it and the lines above it. Sets *delimiter to the one that the
 * file or `hints` names, or else to the one that fits best. */
bool tb_find_header(tb_cells *header, char *delimiter, tb_text *text, const tb_hints *hints,
                    el_arena *arena, el_error *err);

#endif
