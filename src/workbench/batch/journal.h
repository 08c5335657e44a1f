/* The output file, and its checkpoint OUTPUT.resume, which says how far the run has come. If a
 * finished file is there already, or the output must be packed, the rows go to OUTPUT.partial until
 * the run ends. */
#ifndef BT_JOURNAL_H
#define BT_JOURNAL_H

#include "base/store.h"
#include "workbench/batch/tally.h"
#include "workbench/finished.h"

/* Hashes of what must be unchanged for a run to be resumed. */
typedef enum { BT_INPUT, BT_SETTINGS, BT_DECIDER, BT_ROWS, BT_OUTPUT, BT_HASHES } bt_hash;

typedef struct {
    const char *path;    /* of the output, or "-" */
    const char *written; /* where the rows go: `path` itself, or the partial file */
    wb_pack_fn *pack;    /* or NULL */
    el_output output;
    el_buffer checkpoint_path; /* empty unless the output is a file on a disk */
    double checkpoint_time;    /* when the last one was written */

    uint64_t hashes[BT_HASHES];
    uint64_t rows, failed;
    bt_savings savings;
    bt_tally tally;

    /* The checkpoint of the run that is being resumed */
    el_arena arena;
    const el_json *earlier;
} bt_journal;

/* Changes nothing on the disk. It fails if there is an unfinished run and `resume` is off, or if
 * `resume` is on and the output holds a finished one. Close it even after a failure. */
bool bt_journal_open(bt_journal *journal, const char *path, wb_pack_fn *pack, bool resume,
                     el_error *err);
void bt_journal_close(bt_journal *journal);

/* The rows that the earlier run had done. */
uint64_t bt_rows_done(const bt_journal *journal);

/* Fails if `value` differs from the earlier run's. */
bool bt_check_hash(const bt_journal *journal, bt_hash hash, uint64_t value, el_error *err);

/* Opens the file for the rows, and cuts off what an earlier run wrote after its last checkpoint. */
bool bt_journal_start(bt_journal *journal, el_error *err);

/* Appends `text` and empties it. The caller has already counted and hashed its rows. */
bool bt_journal_write(bt_journal *journal, el_buffer *text, el_error *err);

/* For a run that cannot go on. It updates the checkpoint, or removes all if no row was done. */
bool bt_journal_stop(bt_journal *journal, el_error *err);

/* Puts the output in its place, and removes the checkpoint. `folder` is for its receipt. */
bool bt_journal_finish(bt_journal *journal, const char *folder, const wb_observer *observer,
                       el_error *err);

#endif
