/* What the families that are read by letters have in common. */
#ifndef EL_LETTERS_H
#define EL_LETTERS_H

#include "engine/families/family.h"
#include "engine/text/prompt.h"

/* The answer codes. Such a family's `impl` starts with this struct. */
typedef struct {
    char text[EL_MAX_OPTIONS][3];
    size_t rows[EL_MAX_OPTIONS]; /* of the readout matrix */
    size_t count;
} el_codes;

/* Makes the language model's own output matrix the readout. */
bool el_use_output_matrix(el_model_spec *model, el_error *err);

/* The codes are A to Z, and then the pairs AA to ZZ, as far as each is one token. */
bool el_bind_codes(el_model_spec *model, el_error *err);

/* The codes are these letters. */
bool el_bind_letters(el_model_spec *model, const char *letters, el_error *err);

/* Fails if a question has more options than the model has codes. */
bool el_check_options(const el_model_spec *model, const el_request *request, el_error *err);

/* The same for a chat model, whose codes are A to Z. */
bool el_check_lettered_options(const el_question *question, el_error *err);

/* Adds the text so far to the shared prefix as the system prefix, which all requests have. */
bool el_end_system_prefix(el_plan *plan, const el_model_spec *model, el_buffer *text,
                          el_error *err);

/* Adds the text so far as the rest of the shared prefix. The makers tokenize a prompt whole, so it
 * must end where no token crosses: at a control token, or after a word. */
bool el_end_shared_prefix(el_plan *plan, const el_model_spec *model, el_buffer *text,
                          el_error *err);

/* Makes the text so far the question's suffix, and adds a prompt in which code k stands for the
 * option in place k of plan->order. */
bool el_end_question(el_plan *plan, const el_model_spec *model, const el_question *question,
                     el_buffer *text, el_error *err);

/* Only tokenizes the text so far as the question's suffix, and checks the prompt's length. */
bool el_end_suffix(el_range *suffix, el_plan *plan, const el_model_spec *model,
                   const el_question *question, el_buffer *text, el_error *err);

#endif
