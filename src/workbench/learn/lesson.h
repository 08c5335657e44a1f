/* What one head learns from, and how it does on examples that it was not fitted to. */
#ifndef LN_LESSON_H
#define LN_LESSON_H

#include "base/pool.h"
#include "kit/common/learned.h"
#include "workbench/observer.h"

enum { LN_FOLDS = 5 };

typedef struct {
    el_features features;
    const float *target;  /* the distribution to fit */
    const bool *accepted; /* the options that count as right; at least one */
    uint64_t group;       /* examples that are not independent share one, and so a fold */
    bool is_picked;       /* for being hard, so that it says little of how sure to be of others */
} ln_example;

typedef struct {
    const ln_example *examples;
    size_t count; /* in LN_FOLDS groups or more */
    size_t option_count, width;
    bool is_ordered; /* the options are a score's levels */
    /* On a sentence encoder: each option's own vector, which is one more example. An entry or the
     * whole array may be NULL. */
    const float *const *descriptions;
    bool favours_unlabelled; /* an option without examples should still be chosen */
    uint64_t seed;
} ln_lesson;

/* Which of the features a head reads. */
typedef enum { LN_STATE = 1, LN_QUESTION = 2, LN_BOTH = 3 } ln_reading;

typedef struct {
    ln_reading reading;
    double penalty, temperature;
    /* By cross-validation, where each fold is scored with the settings that the others chose */
    double right, level_error; /* sums over the examples */
} ln_fit;

/* Chooses the settings, and fills an allocated head. It adds to *fits, and reports that. */
bool ln_fit_head(el_learned_head *head, ln_fit *fit, const ln_lesson *lesson, el_pool *pool,
                 uint64_t *fits, const wb_observer *observer, el_error *err);

/* How far the expected level is from the nearest accepted one. */
double ln_level_error(const double *p, const bool *accepted, size_t count);

#endif
