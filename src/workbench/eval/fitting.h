/* Fitting temperatures and thresholds to saved results. */
#ifndef EV_FITTING_H
#define EV_FITTING_H

#include "workbench/eval/results.h"

enum { EV_QUESTION_TYPES = ELIGO_SCORE + 1 };

/* Temperature scaling: finds the temperature, from 0.05 to 20, that minimises the log loss of the
 * labelled answers of one type. *answers is their number. The result is 1 unless there are at least
 * ten, with a mistake among them. */
double ev_fit_temperature(const ev_case *const *cases, size_t count, eligo_question_type type,
                          size_t *answers);

/* The mean log loss of the cases' answers. `temperatures` is indexed by question type. */
double ev_tempered_loss(const ev_case *const *cases, size_t count, const double *temperatures);

/* Cases for the fit, and others that are held out. Free `cases`. */
typedef struct {
    const ev_case **cases;
    size_t fitted, held_out; /* `cases` has the fitted ones, and then the held-out ones */
} ev_split;

/* Takes one case of each sample, since the confidence bound needs independent ones, and splits
 * those in half by a hash of the samples' names. Failed requests are left out: nobody acts on
 * them. So are cases that the decider learned from. */
bool ev_split_run(ev_split *split, const ev_run *run, el_error *err);

typedef struct {
    double threshold;
    size_t covered, errors; /* held-out cases at or above it, and the wrong ones among them */
} ev_bound;

/* Finds the lowest threshold at which the upper confidence bound on the error rate is at most
 * `rate`. If there is none, *found is false and *bound is the most promising candidate. */
bool ev_find_threshold(ev_bound *bound, bool *found, const ev_split *split,
                       const double *temperatures, double rate, double confidence, el_error *err);

/* The sample size: how many cases must be at or above a threshold to bound the error rate by
 * `rate`, if the fraction `observed_rate` of them is wrong. 0 if no number would do. */
size_t ev_cases_needed(double observed_rate, double rate, double confidence);

#endif
