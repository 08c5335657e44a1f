/* Putting a suite to a decider. */
#ifndef EV_ASKING_H
#define EV_ASKING_H

#include "app/commands/session.h"
#include "app/eval/cases.h"

/* --labels and --orders. */
extern const cli_flag ev_asking_flags[];

/* Asks the cases one at a time, or without a decider takes a log's own replies. The results go to
 * `run`, and to the file `output` unless that is NULL. A run that a server's failures have ended
 * has its results, and the last failure in *err. */
bool ev_ask_suite(ev_run *run, const ev_suite *suite, const cli_session *session, size_t orders,
                  const char *output, el_error *err);

#endif
