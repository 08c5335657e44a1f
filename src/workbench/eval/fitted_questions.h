/* The questions that a calibration holds for. */
#ifndef EV_FITTED_QUESTIONS_H
#define EV_FITTED_QUESTIONS_H

#include "workbench/eval/results.h"

/* It borrows from the run. Zeroed, it names none, as for results of version 1. */
typedef struct {
    const ev_answer **questions; /* an answer to each different one that has a label somewhere */
    size_t count, capacity;
    el_str *sets; /* the wordings of the different sets in which every question is one of those */
    size_t set_count, set_capacity;
} ev_fitted_questions;

/* The notices say what the calibration will not hold for. Free it even after a failure. */
bool ev_find_fitted_questions(ev_fitted_questions *found, const ev_run *run, bool has_threshold,
                              const wb_observer *observer, el_error *err);
void ev_fitted_questions_free(ev_fitted_questions *found);

#endif
