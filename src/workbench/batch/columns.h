/* The columns that `eligo batch` adds to a row. */
#ifndef BT_COLUMNS_H
#define BT_COLUMNS_H

#include "eligo_kit.h"
#include "workbench/batch/answer.h"
#include "workbench/batch/tally.h"
#include "workbench/rules/rule.h"
#include "workbench/table/writer.h"

#define BT_ANSWERED_BY "(answered by)" /* in a tally */

typedef struct {
    const eligo_questions *question_set; /* NULL if each row has its own questions */
    bool all_probabilities;              /* a column for every option */
    bool stages;
    bool names_answerer;
    double act, unsure; /* thresholds; below 0 if they are not given */
    /* Set if `act` comes from this decider's calibration, which holds only for some questions. */
    const eligo_decider *calibrated;
    rl_queues queues;
} bt_columns;

/* Adds the columns and ends the row. `answer` is NULL for a row with a fault; for the header, the
 * last four are NULL. */
void bt_add_columns(tb_writer *w, bt_tally *tally, const bt_columns *columns,
                    const eligo_request *request, const el_json *record, const bt_answer *answer,
                    const char *fault);

/* Enters every possible answer with a count of 0, so that the tally lists them in order. */
void bt_list_answers(bt_tally *tally, const bt_columns *columns);

#endif
