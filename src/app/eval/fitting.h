/* Fitting temperatures and thresholds to saved results. */
#ifndef EV_FITTING_H
#define EV_FITTING_H

#include "app/eval/results.h"

/* The temperature with the least log loss on the cases' answers of a type, from 0.05 to 20. It is 1
 * unless there are ten of them, with a mistake among them. */
double ev_fit_temperature(const ev_case *const *cases, size_t count, el_question_type type,
                          size_t *answers);

/* The mean log loss of the cases' answers at these temperatures, by type. */
double ev_tempered_loss(const ev_case *const *cases, size_t count, const double *temperatures);

/* Cases for the fit, and others that are held out. Free `cases`. */
typedef struct {
    const ev_case **cases;
    size_t fitted, held_out; /* the first so many, and the next */
} ev_split;

/* Halves the clusters by a hash of their names. Only one case of a cluster is held out, since the
 * bound needs independent ones. Failed requests are left out: nobody acts on them. */
bool ev_split_run(ev_split *split, const ev_run *run, el_error *err);

typedef struct {
    double threshold;
    size_t covered, errors; /* of the held-out cases */
} ev_bound;

/* The lowest threshold at which the error rate is at most `rate`, with that confidence. If there is
 * none, *found is false and the bound is the most promising one. */
bool ev_find_threshold(ev_bound *bound, bool *found, const ev_split *split,
                       const double *temperatures, double rate, double confidence, el_error *err);

/* How many cases must be at or above a threshold to show that rate, if `observed_rate` of them are
 * wrong. 0 if no number would. */
size_t ev_cases_needed(double observed_rate, double rate, double confidence);

/* The curve of a cascade whose stages gave these runs, and its cheapest threshold that is at most
 * `loss` less accurate than the last stage, as JSON. */
bool ev_put_cascade(el_buffer *out, const ev_run *stages, size_t count, double loss, el_error *err);

#endif
