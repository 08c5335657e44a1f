/* Downloading a model into the cache. */
#ifndef EL_PULL_H
#define EL_PULL_H

#include "kit/hub/hub.h"
#include "kit/hub/preflight.h"

/* Fetches the files that are missing, and with `verify` also those that fail their checksum. A blob
 * gets its final name only once it is complete and verified, and the snapshot's links are made only
 * once all blobs are. A model whose headers show that it cannot run is refused with
 * ELIGO_ERR_UNSUPPORTED before the rest is fetched. */
bool el_pull(const char **path, const eligo_hub *hub, const el_name *name, bool verify,
             el_purpose purpose, el_arena *arena, el_error *err);

#endif
