/* What a suite has to teach: the questions that have enough labels, and the cases that have those.
 */
#ifndef LN_SYLLABUS_H
#define LN_SYLLABUS_H

#include "workbench/eval/cases.h"

enum { LN_MIN_LABELS = 10 }; /* on independent cases, for a question to get a head */

/* A case's label for one question, in the order of that question's options. */
typedef struct {
    const float *target; /* NULL if it has none */
    const bool *accepted;
} ln_label;

/* Zeroed, it is empty. */
typedef struct {
    const ev_suite *suite;
    ev_run cases;               /* the suite's, without probabilities */
    eligo_questions *questions; /* those to learn */
    ln_label *labels;           /* [cases, questions] */
    el_arena arena;
} ln_syllabus;

/* Gives a notice of each question that is left out, and fails if that is all of them. Free it even
 * after a failure. */
bool ln_syllabus_of(ln_syllabus *syllabus, const ev_suite *suite, el_error *err);
void ln_syllabus_free(ln_syllabus *syllabus);

#endif
