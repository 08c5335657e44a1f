/* Running a suite of cases through a decider. */
#ifndef EV_ASKING_H
#define EV_ASKING_H

#include "app/commands/session.h"
#include "workbench/eval/cases.h"

/* --labels and --orders. */
extern const cli_flag ev_asking_flags[];

/* Asks the cases one at a time. If `session` is NULL, it takes a log's recorded replies instead.
 * The results go to `run`, and to the file `output` unless that is NULL. If repeated network errors
 * end the run early, it still succeeds with the results so far, and leaves the last error in
 * *err. */
bool ev_ask_suite(ev_run *run, const ev_suite *suite, const cli_session *session, size_t orders,
                  const char *output, el_error *err);

#endif
