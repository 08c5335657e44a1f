/* Running a suite of cases through a decider. */
#ifndef EV_ASKING_H
#define EV_ASKING_H

#include "eligo_kit.h"
#include "workbench/eval/cases.h"
#include "workbench/eval/saving.h"

typedef struct {
    eligo_decider *decider; /* NULL to take a log's recorded replies */
    size_t orders;          /* in how many orders to ask each choice; 0 or 1 for its own alone */
    ev_saving_settings saving;
} ev_asking_settings;

/* Asks the cases one at a time, and tells the suite's observer how far it is. `run` is zeroed; free
 * it even after a failure. If the decider stops working, it still succeeds with the results so far,
 * and run->outage has the cause. */
bool ev_ask_suite(ev_run *run, const ev_suite *suite, ev_asking_settings settings, el_error *err);

#endif
