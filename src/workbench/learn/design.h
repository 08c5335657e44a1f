/* A lesson as the matrices of a regression: its examples in folds, with standardised features. */
#ifndef LN_DESIGN_H
#define LN_DESIGN_H

#include "workbench/learn/lesson.h"
#include "workbench/learn/regression.h"

typedef struct {
    const ln_lesson *lesson;
    ln_problem problem;
    struct ln_place {
        size_t row, fold;
    } * places;                  /* by example */
    const el_features **sources; /* by row; NULL for padding */
    /* Of the features that are read now */
    size_t first_feature, feature_count;
    double *means, *scales;
    float *x;
    el_arena arena;
} ln_design;

/* Sets `taught`, and all of the problem but its features. Free it even after a failure. */
bool ln_design_open(ln_design *design, float *taught, const ln_lesson *lesson, el_pool *pool,
                    el_error *err);
void ln_design_free(ln_design *design);

/* Sets the problem's features: centred, with a mean square length of 1, and then a constant. */
void ln_design_read(ln_design *design, ln_reading reading);

/* Writes the head that gives the regression's logits, divided by the temperature, from features as
 * they come. */
void ln_design_head(el_learned_head *head, const ln_design *design, const double *parameters,
                    double temperature);

#endif
