/* A decider's calibration, fitted to its results: temperatures, and a threshold to act at. Half of
 * the cases fit the temperatures, and the others test the threshold. */
#ifndef EV_CALIBRATION_H
#define EV_CALIBRATION_H

#include "workbench/eval/fitted_questions.h"
#include "workbench/eval/fitting.h"

#define EV_DEFAULT_CONFIDENCE 0.95

/* Both numbers lie strictly between 0 and 1. */
typedef struct {
    bool wants_threshold;
    double max_error;  /* the share of the cases at or above the threshold that may be wrong */
    double confidence; /* with which that holds */
} ev_calibration_settings;

/* It borrows the run. */
typedef struct {
    const ev_run *run;
    ev_calibration_settings settings;

    ev_fitted_questions questions;
    size_t fitted_cases;
    size_t fitted_answers[EV_QUESTION_TYPES];
    double temperatures[EV_QUESTION_TYPES];

    size_t held_out_cases;
    double log_loss_before, log_loss_after; /* NaN if no case is held out */

    /* Only if the settings want a threshold. */
    ev_bound bound;
    double error_bound; /* the upper confidence bound on the error rate there */
} ev_calibration;

/* It fails if the run's decider is calibrated already. If there are too few cases, the error says
 * how many to label, and which error rate they do show. Free it even after a failure. */
bool ev_calibrate(ev_calibration *calibration, const ev_run *run,
                  const ev_calibration_settings *settings, const wb_observer *observer,
                  el_error *err);
void ev_calibration_free(ev_calibration *calibration);

/* Writes the JSON of a calibration file, with no line end. */
void ev_put_calibration(el_buffer *out, const ev_calibration *calibration);

#endif
