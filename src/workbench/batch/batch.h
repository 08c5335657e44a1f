/* Answers for every row of a table, or every file of a folder. A run can be killed and resumed. */
#ifndef BT_BATCH_H
#define BT_BATCH_H

#include "eligo_kit.h"
#include "workbench/agree/agreement.h"
#include "workbench/batch/tally.h"
#include "workbench/table/row_mapping.h"

/* What they point to must outlast the batch. */
typedef struct {
    const char *input, *output; /* "-" for a standard stream */
    tb_row_mapping mapping;
    bool json;              /* write JSON Lines, whatever the output's name */
    bool to_terminal;       /* the output is one, so escape codes in cells must not reach it */
    bool all_probabilities; /* a column for every option */
    double act, unsure;     /* thresholds, or below 0 for none. `act` defaults to the decider's */
    const char *rules;      /* the path of a file of queues, or NULL */
    bool lazy;              /* ask a row only the questions that decide its queue */

    bool resume;
    ag_settings agree;
    const char *confidence; /* the decider's option, or NULL; a resumed run must have the same */
    /* Version 1 of a checkpoint knows the settings by how they were typed: as names and values,
     * each ending with NUL. */
    el_str as_typed;
} bt_settings;

typedef struct {
    uint64_t rows, failed; /* with those of the run that it resumed */
    bt_savings savings;    /* likewise */
    uint64_t resumed_rows;
    size_t skipped_files; /* of a folder */
    double seconds;
    const bt_tally *tally;         /* it lasts as long as the batch */
    const ag_agreement *agreement; /* likewise; NULL without a promise */
    uint64_t student_rows, teacher_rows;
} bt_summary;

/* In summary.c */
double bt_rows_per_second(const bt_summary *summary);
void bt_put_summary(el_buffer *out, const bt_summary *summary);

typedef struct bt_batch bt_batch;

/* Checks all that needs no decider, so that a mistake shows before a model loads. It changes
 * nothing on the disk. Close the batch even after a failure. */
bool bt_open(bt_batch **batch, const bt_settings *settings, wb_observer observer, el_error *err);

/* Whether the output is a file on a disk, and so has checkpoints. */
bool bt_is_resumable(const bt_batch *batch);

/* Call it once. A row that cannot be answered is no failure: its column "error" says why. */
bool bt_run(bt_summary *summary, bt_batch *batch, eligo_decider *decider, el_error *err);

void bt_close(bt_batch *batch);

#endif
