/* A reply with what the standard one has no place for: a cascade's stages and its fallback, and a
 * calibration's action and its caveat. */
#ifndef EL_DECISION_H
#define EL_DECISION_H

#include "base/buffer.h"
#include "eligo_kit.h"

/* "act" or "review", or NULL if the decider has no threshold. */
const char *el_action_of(const eligo_decider *decider, const eligo_result *result);

/* Writes "stages" and "fallback", where they apply, after other members of an object. */
void el_put_stages_and_fallback(el_buffer *out, const eligo_result *result);

/* Writes the reply's members inside an object, and then those of "stages", "fallback", "action" and
 * "caveat" that apply. */
void el_put_decision(el_buffer *out, const eligo_decider *decider, const eligo_result *result);

#endif
