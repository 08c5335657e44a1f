/* Writes a workbook from the partial file of a run. A workbook cannot be appended to, so until the
 * run ends its rows are JSON Lines: first XL_PARTIAL_HEAD, and then an array for the header and for
 * each row. A cell is text, true, false, null, a number, or a number and its format as an array. */
#ifndef XL_PACK_H
#define XL_PACK_H

#include "workbench/finished.h"

#define XL_PARTIAL_HEAD "{\"format\":\"eligo-sheet-rows\",\"version\":1}"

enum { XL_MAX_COLUMNS = 16384 };

/* Rows beyond a sheet's limit go on further sheets, and text beyond a cell's is cut. Each gets a
 * notice. */
wb_pack_fn xl_pack;

#endif
