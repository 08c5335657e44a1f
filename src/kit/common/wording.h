/* Digests of what questions ask, however their JSON or YAML was spelled. Results and calibrations
 * store them, so they must never change. */
#ifndef EL_WORDING_H
#define EL_WORDING_H

#include "kit/common/questions.h"

enum { EL_WORDING_DIGITS = 16 };

typedef struct {
    char text[EL_WORDING_DIGITS + 1]; /* in hexadecimal */
} el_wording;

/* Of one question: its id, type, instructions and options. The order of a choice's options does not
 * count. These fail only when memory is short. */
bool el_wording_of_question(el_wording *wording, const el_question_ref *q, el_error *err);

/* Of a whole set, where the order of questions and of options counts. */
bool el_wording_of_set(el_wording *wording, const eligo_questions *set, el_error *err);

#endif
