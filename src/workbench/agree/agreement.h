/* A batch in which a student answers the rows that it is sure of, and the teacher the others. */
#ifndef AG_AGREEMENT_H
#define AG_AGREEMENT_H

#include "workbench/agree/teaching.h"

#define AG_DEFAULT_CONFIDENCE 0.95

typedef struct {
    ag_promise promise; /* its share is 0 for an ordinary batch */
    uint64_t seed;
    const ln_base_settings *student; /* its decider must be open once the batch runs */
    const char *keep;                /* where to save the student, or NULL */
} ag_settings;

/* Zeroed, it can be closed. It must not move. */
typedef struct {
    ag_settings settings;
    ag_notebook notebook;
    ln_base base;
    el_learned student;
    ag_conclusion conclusion;
    double teacher_pace; /* its seconds for a row while teaching, or 0 if that is not known */
    double *probabilities;
} ag_agreement;

/* Fails unless the promise can be made, and the input can be read more than once. */
bool ag_check_settings(const ag_settings *settings, const char *input,
                       const eligo_questions *questions, el_error *err);

/* Opens the student's base. Close the agreement even after a failure. */
bool ag_open(ag_agreement *agreement, const ag_settings *settings, el_error *err);
void ag_close(ag_agreement *agreement);

/* Teaches the student, or takes up what an earlier run concluded under the same `binding`, a hash
 * of the input and the settings. `survey` needs no base or notebook. `output` is as for
 * ag_notebook_open(). If `has_rows`, the output has some already, so no new student will do. */
bool ag_prepare(ag_agreement *agreement, ag_survey survey, const char *output, uint64_t binding,
                bool has_rows, el_error *err);

/* Answers the rows that the teacher has answered already, or that the student may. It moves the
 * others to the front, and leaves their number in *count. */
bool ag_answer(ag_agreement *agreement, bt_asked_row *rows, size_t *count, el_error *err);

#endif
