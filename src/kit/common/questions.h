/* libeligo's questions and answers, read through its accessors. */
#ifndef EL_COMMON_QUESTIONS_H
#define EL_COMMON_QUESTIONS_H

#include "base/json.h"

/* One question of a set. It is valid for as long as the set is. */
typedef struct {
    const eligo_questions *set;
    size_t index;
    el_str id;
    eligo_question_type type;
    size_t option_count;
    size_t first_option; /* its offset in an array of all the set's probabilities */
} el_question_ref;

el_question_ref el_question_at(const eligo_questions *set, size_t index);
el_str el_option_key(const el_question_ref *q, size_t option);
el_str el_option_name(const el_question_ref *q, size_t option);

/* The options of all the questions together. */
size_t el_option_total(const eligo_questions *set);

/* Checks a "questions" object that is a part of a larger document. The caller frees *set. */
bool el_questions_of_json(eligo_questions **set, const el_json *given, el_error *err);

/* The lowest top probability among a result's answers, which is what a threshold is compared
 * with. */
double el_top_probability(const eligo_result *result);

/* Appends a result's reply. It marks the buffer as failed if memory is short. */
void el_put_result(el_buffer *out, const eligo_result *result);

/* Reads the probabilities of a reply that another program or an earlier run wrote. Each answer must
 * have exactly its question's options. One whose sum is off through rounding is renormalised. */
bool el_read_answers(double *probabilities, const eligo_questions *set, const el_json *reply,
                     el_error *err);

#endif
