/* Recognising the columns that `eligo batch` added to a table, also after a person has corrected,
 * moved or deleted some. */
#ifndef TB_ANSWER_COLUMNS_H
#define TB_ANSWER_COLUMNS_H

#include "workbench/table/names.h"

/* Zeroed, it has none. */
typedef struct {
    size_t count; /* 0 if the table is not such an output */
    /* By the record's member: whether it was added, by that run or by a person after its last. */
    bool *is_added;
    size_t error; /* the member that says why a row has no answer, or SIZE_MAX */
} tb_answer_columns;

/* `record` is the header or a row. `question_set` may be NULL. Free it even after a failure. */
bool tb_find_answer_columns(tb_answer_columns *found, const el_json *record,
                            const eligo_questions *question_set, el_error *err);

void tb_answer_columns_free(tb_answer_columns *found);

#endif
