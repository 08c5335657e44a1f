/* The parts of a report that list answers. Each function fills its own, for ev_report_make(). */
#ifndef EV_DETAILS_H
#define EV_DETAILS_H

#include "workbench/eval/report.h"

/* A question gets a matrix only if at least two answers have the same options. */
bool ev_add_matrices(ev_report *report, el_error *err);
bool ev_add_mistakes(ev_report *report, el_error *err);
bool ev_add_failures(ev_report *report, el_error *err);
bool ev_add_risk_curve(ev_report *report, el_error *err);
bool ev_add_operating_points(ev_report *report, el_error *err);

/* In option_scores.c. `scores` has each option's labels, and the matrix its counts. */
void ev_score_options(ev_matrix *matrix, ev_option_score *scores);
void ev_add_tags(ev_report *report);

/* In queues.c */
bool ev_add_queues(ev_report *report, el_error *err);

/* In summary.c. It comes last. */
bool ev_add_sentences(ev_report *report, el_error *err);

#endif
