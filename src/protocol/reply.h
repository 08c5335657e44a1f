/* From probabilities to a System One reply. */
#ifndef EL_REPLY_H
#define EL_REPLY_H

#include "protocol/request.h"

typedef enum { EL_CONFIDENCE_STANDARD, EL_CONFIDENCE_ENTROPY } el_confidence;

/* The first of the most probable. */
size_t el_winner(const double *p, size_t count);

/* Raises each to the power 1 / temperature, and makes them sum to 1 again. */
void el_temper(double *p, size_t count, double temperature);

double el_expected_level(const double *p, size_t count);

/* From 0 to 1. */
double el_confidence_of(const double *p, size_t count, el_question_type type, el_confidence kind);

typedef struct {
    const char *model;
    const double *probabilities; /* finite; of every question in turn */
    size_t input_tokens;
    el_confidence confidence;
} el_reply;

void el_put_reply(el_buffer *out, const el_request *request, const el_reply *reply);

/* Reads another server's probabilities for the request's questions. Each answer must have exactly
 * its question's options. A sum that rounding has moved is made 1 again. */
bool el_read_reply(double *probabilities, const el_request *request, const el_json *reply,
                   el_error *err);

#endif
