/* YAML as JSON values. */
#ifndef EL_YAML_H
#define EL_YAML_H

#include "base/json.h"

/* A linked list of the values' line numbers, for error messages. A value is identified by its
 * `text` or `items` pointer, which copies of it share. */
typedef struct el_yaml_mark {
    const void *content;
    size_t line;
    const struct el_yaml_mark *previous;
} el_yaml_mark;

/* Parses one document of UTF-8 text into `arena`. Keys are always text, aliases and merge keys are
 * resolved, and `limit` bounds the bytes that they may expand to, as EL_JSON_MAX_VALUES does the
 * values. An error names its line. `marks` may be NULL. */
bool el_yaml_parse(const el_json **root, el_arena *arena, el_str text, size_t limit,
                   const el_yaml_mark **marks, el_error *err);

#endif
