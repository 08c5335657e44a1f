/* The results file while it is written. It is OUTPUT.partial until it is whole. Its header says
 * what it belongs to, and each line is complete in itself, so it needs no checkpoint to be resumed.
 */
#ifndef EV_SAVING_H
#define EV_SAVING_H

#include "base/store.h"
#include "workbench/eval/results.h"

typedef struct {
    ev_run *run;
    const wb_observer *observer;
    const char *path, *partial; /* `partial` is NULL for a stream */
    el_output file, echo;
    el_buffer line;
    el_arena arena;
} ev_saver;

typedef struct {
    const char *output; /* a file, "-", or NULL */
    bool resume;        /* keep the cases that an earlier run did, if it was the same run */
    bool echo;          /* write all to standard output too, the earlier run's cases included */
} ev_saving_settings;

/* `run` has its decider and binding, and no case. When resuming, it gets the earlier run's cases,
 * and is `ended` if that was finished. Close the saver even after a failure. */
bool ev_saver_open(ev_saver *saver, ev_run *run, ev_saving_settings settings,
                   const wb_observer *observer, el_error *err);
void ev_saver_close(ev_saver *saver);

bool ev_save_case(ev_saver *saver, const ev_case *c, el_error *err);

/* If every case was attempted, it writes the end and puts the file in its place. Otherwise a file
 * stays to be resumed, unless it has no case. */
bool ev_saver_end(ev_saver *saver, el_error *err);

#endif
