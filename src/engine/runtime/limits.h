/* How much text a request may have. */
#ifndef EL_LIMITS_H
#define EL_LIMITS_H

#include "engine/runtime/engine.h"

/* Tokenizing takes time and memory too, so text that is far too long is refused by its size. */
bool el_check_text_sizes(const eligo_request *request, const el_model_spec *model, el_error *err);

/* If the tokenizer has refused a text as too long, names the request's longest. Returns false. */
bool el_blame_long_text(const eligo_request *request, el_error *err);

/* Holds the plan's prompts to the request's own limit. */
bool el_check_token_count(const eligo_request *request, const el_plan *plan, el_error *err);

#endif
