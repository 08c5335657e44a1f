/* Heads for all of a batch's questions, fitted to the teacher's answers. */
#ifndef AG_STUDENT_H
#define AG_STUDENT_H

#include "workbench/agree/notebook.h"
#include "workbench/learn/base.h"
#include "workbench/observer.h"

/* What a student makes of a row. */
typedef struct {
    double
        confidence; /* that all its answers are the teacher's: the product of their probabilities */
    double margin;  /* the least lead that one of them has over the next option */
} ag_opinion;

/* Writes all the questions' probabilities too. */
ag_opinion ag_opinion_of(double *probabilities, const el_learned *student,
                         const el_features *features);

/* Fits the heads to the notebook's examples, of which there are at least LN_FOLDS. `descriptions`
 * has what ln_describe_options() gives for each question. */
bool ag_fit_student(el_learned *student, const ag_notebook *notebook, const ln_base *base,
                    const float *const *const *descriptions, uint64_t seed,
                    const wb_observer *observer, el_error *err);

#endif
