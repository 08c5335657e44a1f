/* The rows in a JSON or YAML document: a list, the one list of records that an object wraps, or a
 * data frame in one of the shapes that pandas writes. Anything else is one row. */
#ifndef TB_DOCUMENT_ROWS_H
#define TB_DOCUMENT_ROWS_H

#include "workbench/table/table.h"

/* *rows is an array, whose new parts are in the table's arena. Unless the document is plainly a
 * list or a record, a notice says how it was read. */
bool tb_find_rows(el_json *rows, const el_json *root, tb_table *table, const tb_hints *hints,
                  el_error *err);

/* Whether tb_find_rows() might find several rows in an object. */
bool tb_may_hold_rows(const el_json *root);

#endif
