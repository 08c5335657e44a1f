/* A question's own words, for a terminal. */
#ifndef CLI_ANSWERS_H
#define CLI_ANSWERS_H

#include "kit/common/questions.h"

/* Appends "ID: INSTRUCTIONS", or the id alone, and says whether there were instructions. */
bool cli_put_question(el_buffer *out, const el_question_ref *q, size_t id_cells,
                      size_t instruction_cells);

/* Appends an option's description, or a score's level. */
void cli_put_description(el_buffer *out, const el_question_ref *q, size_t option, size_t cells);

#endif
