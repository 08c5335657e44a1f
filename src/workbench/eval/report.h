/* A run's report: its scores, as a whole and by group, and the answers that deserve a look. */
#ifndef EV_REPORT_H
#define EV_REPORT_H

#include "workbench/eval/scores.h"

typedef struct {
    el_str name; /* empty for the cases that have no group */
    ev_scores scores;
} ev_group;

/* A confusion matrix, of the answers to one question with one set of options. */
typedef struct {
    el_str question;
    const el_str *options;
    size_t option_count;
    const size_t *counts; /* [expected, answered] */
} ev_matrix;

typedef struct {
    el_str case_id, group, state;
    el_str question, answer, expected;
    double probability; /* of the answer */
    bool forbidden, destructive;
} ev_mistake;

typedef struct {
    el_str case_id, error;
} ev_failure;

typedef struct {
    double threshold;
    double coverage; /* the share of the cases that are at or above it */
    double risk;     /* the share of those that are wrong */
} ev_risk_point;

/* It borrows from the run, which must outlive it. */
typedef struct {
    const ev_run *run;
    const char *name; /* the run's, as valid UTF-8 */
    double threshold;
    ev_scores scores;

    ev_group *groups; /* sorted by name; none if no case has a group */
    size_t group_count;
    double macro_accuracy; /* the mean over the groups that have scored cases */

    ev_matrix *matrices;
    size_t matrix_count;

    /* These three lists are limited to a few hundred items each. */
    ev_mistake *mistakes; /* the most confident first */
    size_t mistake_count;
    ev_failure *failures;
    size_t failure_count;
    ev_risk_point *risk_curve; /* from the highest threshold down */
    size_t risk_count;

    el_arena arena;
} ev_report;

/* Free the report even after a failure. */
bool ev_report_make(ev_report *report, const ev_run *run, double threshold, el_error *err);
void ev_report_free(ev_report *report);

/* The scores of the cases in that group, or NULL if there are none. */
const ev_scores *ev_scores_of_group(const ev_report *report, el_str name);

/* These write it as JSON: a whole object, or only the members of one that is open. */
void ev_put_report(el_buffer *out, const ev_report *report);
void ev_put_report_members(el_buffer *out, const ev_report *report);

#endif
