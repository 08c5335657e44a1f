/* From probabilities to a System One reply. */
#ifndef EL_REPLY_H
#define EL_REPLY_H

#include "protocol/questions.h"

typedef enum { EL_CONFIDENCE_STANDARD, EL_CONFIDENCE_ENTROPY } el_confidence;

/* Argmax. The first wins a tie. */
size_t el_winner(const double *p, size_t count);

/* Temperature scaling: raises each probability to the power 1 / temperature, and renormalises. */
void el_temper(double *p, size_t count, double temperature);

double el_expected_level(const double *p, size_t count);

/* From 0 to 1. */
double el_confidence_of(const double *p, size_t count, eligo_question_type type,
                        el_confidence kind);

typedef struct {
    const char *model;
    const double *probabilities; /* finite; all the questions', concatenated */
    size_t input_tokens;
    el_confidence confidence;
} el_reply;

void el_put_reply(el_buffer *out, const el_question_set *set, const el_reply *reply);
/* One member of its "answers", without the key. */
void el_put_answer(el_buffer *out, const el_question *q, const el_reply *reply);

#endif
