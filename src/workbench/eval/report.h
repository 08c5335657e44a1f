/* A run's report: its scores, as a whole and by group, and the answers that deserve a look. */
#ifndef EV_REPORT_H
#define EV_REPORT_H

#include "workbench/eval/scores.h"

typedef struct {
    el_str name; /* empty for the cases that have no group */
    ev_scores scores;
} ev_group;

/* A share that has no data is NaN. */
typedef struct {
    size_t labelled, given, right; /* a failed request counts as labelled */
    double precision, recall, f1;
} ev_option_score;

typedef struct {
    size_t expected, answered, count;
} ev_confusion;

enum { EV_MAX_CONFUSIONS = 10 };

/* The answers to one question with one set of options. */
typedef struct {
    el_str question;
    eligo_question_type type;
    const el_str *options;
    size_t option_count;
    const size_t *counts;          /* the confusion matrix: [expected, answered] */
    const ev_option_score *scores; /* by option */
    double macro_f1;               /* over the options that have labels, or are given */
    ev_confusion confusions[EV_MAX_CONFUSIONS]; /* the commonest first */
    size_t confusion_count;
} ev_matrix;

/* Several nouls about one state, by their answer yes. */
typedef struct {
    size_t count; /* 0 unless there are two or more */
    ev_option_score together;
    double macro_f1;
} ev_tags;

/* What acting on the cases at or above a threshold would do. */
typedef struct {
    double threshold;
    size_t covered, wrong;
    double error_bound; /* the upper end of the 95% interval for the share that is wrong */
} ev_operating_point;

enum { EV_OPERATING_POINTS = 9 };

typedef struct {
    el_str case_id, group, state, picture;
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
    ev_tags tags;
    ev_matrix queues; /* it has no options unless a case has an expected queue */
    size_t queue_cases, right_queues;
    ev_operating_point points[EV_OPERATING_POINTS]; /* from 0 up, with the report's threshold */
    size_t point_count;

    /* Sentences for people: what the scores come to, and then any reasons to distrust them */
    el_str *sentences;
    size_t summary_count, warning_count;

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

static inline bool ev_is_tag(const ev_report *report, const ev_matrix *matrix)
{
    return report->tags.count && matrix->type == ELIGO_NOUL && matrix->option_count == 2;
}

/* NaN if no matrix has that option with a label. */
double ev_recall_of(const ev_report *report, el_str question, el_str option);

/* All of a run's mistakes, the most confident first. The caller frees the array, which is NULL when
 * out of memory. */
ev_mistake *ev_list_mistakes(size_t *count, const ev_run *run);

/* In mistakes_table.c: fails now if the next would refuse the path, and saves those as a table. */
bool ev_check_mistakes_path(const char *path, el_error *err);
bool ev_save_mistakes(const char *path, const ev_run *run, const wb_observer *observer,
                      el_error *err);

/* These write it as JSON: a whole object, or only the members of one that is open. */
void ev_put_report(el_buffer *out, const ev_report *report);
void ev_put_report_members(el_buffer *out, const ev_report *report);

#endif
