/* An .xlsx file, but for the cells: its sheets' names, its shared strings and its number formats.
 */
#ifndef XL_WORKBOOK_H
#define XL_WORKBOOK_H

#include "base/memory.h"
#include "workbench/workbook/package.h"

typedef struct {
    const char *name;
    const char *part;
    bool is_hidden;
} xl_sheet_entry;

/* Zeroed, it can be closed. */
typedef struct {
    xl_package package;
    xl_sheet_entry *sheets; /* those with cells, and not charts */
    size_t sheet_count, sheet_capacity;
    bool counts_from_1904;

    const char **formats; /* by a cell's style; NULL for General */
    size_t format_count, format_capacity;
    el_buffer strings; /* each ends with NUL */
    size_t *string_starts;
    size_t string_count, string_capacity;
    el_arena arena;
} xl_workbook;

/* `bytes` must outlast it. Any other zip archive is refused by name. Close it even after a failure.
 */
bool xl_workbook_open(xl_workbook *workbook, el_str bytes, el_error *err);
void xl_workbook_close(xl_workbook *workbook);

el_str xl_shared_string(const xl_workbook *workbook, size_t index);

#endif
