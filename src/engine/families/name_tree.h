/* Reading an answer by its options' names, as if the model were to write one of them. */
#ifndef EL_NAME_TREE_H
#define EL_NAME_TREE_H

#include "engine/families/plan.h"

/* `names` are ranges of plan->rest, one for each option, and none is the beginning of a longer one.
 * Adds a prompt wherever they branch, so that an option's probability is the product along its
 * name. Equal names share theirs evenly. */
bool el_plan_name_tree(el_plan *plan, const el_question *question, el_range suffix,
                       const el_range *names, el_error *err);

#endif
