/* A project as the cases or the results of `eligo eval`, `learn` and `calibrate`. */
#ifndef PJ_CASES_H
#define PJ_CASES_H

#include "workbench/eval/cases.h"
#include "workbench/project/database.h"

/* Fills a suite with the labelled rows: those of the random sample, or for learning the others. The
 * questions are the current version's, unless the settings have any. */
bool pj_read_cases(ev_suite *suite, const ev_suite_settings *settings, el_error *err);

/* Does nothing for any other suite. */
void pj_release_cases(ev_suite *suite);

/* The current version's answers to the sample, as pj_run_of() gives them. */
bool pj_read_results(ev_run *run, const char *path, bool is_raw, const wb_observer *observer,
                     el_error *err);

#endif
