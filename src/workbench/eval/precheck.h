/* What would spoil a comparison, found before any decider has run. */
#ifndef EV_PRECHECK_H
#define EV_PRECHECK_H

#include "workbench/eval/cases.h"
#include "workbench/eval/gates.h"

/* Fails if a gate could not be measured on the suite, so that nobody would pass, or if one of the
 * saved runs has other cases. A gate's error goes where those of ev_gates_read() went. `cases` is
 * zeroed, and gets the suite's without answers; free it even after a failure. */
bool ev_check_before_running(ev_run *cases, const ev_suite *suite, const ev_gates *gates,
                             size_t orders, const ev_run *saved, size_t saved_count, el_error *err);

#endif
