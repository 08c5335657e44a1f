/* Reading an answer by its options' names, as if the model were to write one of them. */
#ifndef EL_NAME_TREE_H
#define EL_NAME_TREE_H

#include "engine/families/family.h"

/* Writes the answer that stands for option i, up to the control token that ends the turn. */
typedef void el_put_answer_fn(el_buffer *out, const el_question *question, size_t i);

/* Makes the text so far the question's suffix, and adds a prompt wherever the tokens of its answers
 * branch, so that an option's probability is the product along its answer. Equal answers share
 * theirs evenly. */
bool el_end_question_by_names(el_plan *plan, const el_model_spec *model,
                              const el_question *question, el_buffer *text,
                              el_put_answer_fn *put_answer, el_error *err);

#endif
