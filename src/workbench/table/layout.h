/* Which of a record's columns the model reads. */
#ifndef TB_LAYOUT_H
#define TB_LAYOUT_H

#include "workbench/table/row_mapping.h"

typedef struct {
    struct tb_column {
        bool in_state;
        size_t occurrence; /* among the columns of that name, from 1 */
        size_t next_twin;  /* the next column of that very name, or SIZE_MAX */
    } * columns;           /* by the record's member */
    size_t *named;         /* by the mapping's column: its first member, or SIZE_MAX */
} tb_layout;

/* It takes time in proportion to the columns, and its arrays are in `arena`. */
bool tb_lay_out(tb_layout *layout, const tb_row_mapping *mapping, const el_json *record,
                el_arena *arena, el_error *err);

/* Says which columns are read, going by the first record, and points out what looks like
 * a mistake: a column that is named and absent, or one of photos that is read as text. Unless
 * `always`, the list is left out if the user named the columns, or there is only one. */
bool tb_explain_layout(const tb_row_mapping *mapping, const el_json *first, bool always,
                       const wb_observer *observer, el_error *err);

#endif
