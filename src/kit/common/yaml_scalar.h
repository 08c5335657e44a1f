/* The types of YAML 1.2's plain scalars. */
#ifndef EL_YAML_SCALAR_H
#define EL_YAML_SCALAR_H

#include "base/json.h"

/* Turns a string that was written without quotes into the null, boolean or number that it spells.
 * What JSON cannot hold as written stays text: 007, 0x1F, +1, .inf. */
bool el_yaml_resolve(el_json *value, el_arena *arena, el_error *err);

#endif
