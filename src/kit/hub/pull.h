/* Downloading a model into the cache. */
#ifndef EL_PULL_H
#define EL_PULL_H

#include "kit/hub/hub.h"

/* Fetches the files that are missing, and with `verify` also those that fail their checksum. A file
 * gets its name only when it is whole and checked, and the model's links only when all are. */
bool el_pull(const char **path, const eligo_hub *hub, const el_name *name, bool verify,
             el_arena *arena, el_error *err);

#endif
