/* The columns that `eligo batch` adds to a row. */
#ifndef BT_COLUMNS_H
#define BT_COLUMNS_H

#include "app/batch/tally.h"
#include "app/rules/rule.h"
#include "app/table/writer.h"

typedef struct {
    const el_request *question_set; /* NULL if each row has its own questions */
    bool all_probabilities;         /* every option's probability */
    bool stages;
    double act, unsure; /* below 0 if they are not given */
    rl_queues queues;
} bt_columns;

/* A row without a result has a fault, unless it is the header. */
void bt_add_columns(tb_writer *w, bt_tally *tally, const bt_columns *columns,
                    const el_request *question_set, const eligo_result *result, const char *fault);

/* Counts each answer that could be given 0 times, so that they stand in order. */
void bt_list_answers(bt_tally *tally, const bt_columns *columns);

#endif
