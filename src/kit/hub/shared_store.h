/* huggingface_hub keeps a large file once for all repositories, in the cache's blobs/HH/HASH. Their
 * own blobs are links to it, which HASH.refs lists, and HASH.lock guards both. */
#ifndef EL_SHARED_STORE_H
#define EL_SHARED_STORE_H

#include "kit/hub/hub.h"

/* Deletes such a file if no link to it is left, and adds its size to *freed. As in huggingface_hub,
 * one without a list of its links stays. */
bool el_sweep_shared_blob(uint64_t *freed, const eligo_hub *hub, const char *hash, el_arena *arena,
                          el_error *err);

#endif
