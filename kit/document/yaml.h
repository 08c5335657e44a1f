/* YAML as JSON values. */
#ifndef EL_YAML_H
#define EL_YAML_H

#include "base/json.h"

/* Reads one document of UTF-8 text into `arena`. Keys are always text, aliases and merge keys are
 * resolved, and `limit` bounds the bytes that they may expand to. A fault names its line. */
bool el_yaml_parse(const el_json **root, el_arena *arena, el_str text, size_t limit, el_error *err);

#endif
