/* A plan's stem: the first tokens of its shared prefix, which the prompts will still start with
 * once the state has grown. What follows the stem, such as a closing bracket, an object's other
 * members and the template's text, moves on with every turn. */
#ifndef EL_STEM_H
#define EL_STEM_H

#include "engine/families/family.h"

/* The length of the stem of a finished plan. It is a guess on which no answer depends: the whole
 * shared prefix if the state has no likely place to grow, or if memory is short. */
size_t el_find_stem(const el_plan *plan, const el_model_spec *model, const el_request *request);

#endif
