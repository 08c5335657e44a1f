/* Encoded pictures, kept while a request needs them and then within a budget of bytes. The least
 * recently used go first. An entry's key is its back end, and the digest of the picture's content
 * and size. Any thread may call, with or without the pool. */
#ifndef EL_SIGHTS_H
#define EL_SIGHTS_H

#include "base/media/digest.h"
#include "base/thread.h"
#include "engine/backends/backend.h"

typedef struct {
    el_lock lock;
    size_t budget;
    struct el_sight_entry *newest;
} el_sights;

void el_sights_init(el_sights *sights, size_t budget);
/* Every back end has been forgotten. */
void el_sights_destroy(el_sights *sights);

/* NULL if there is none. What is found stays until it is given back. */
const el_sight *el_sights_find(el_sights *sights, const el_backend *owner, const el_digest *key);

/* Takes the sight, come what may, which then counts as found. */
bool el_sights_add(el_sights *sights, const el_backend *owner, const el_digest *key,
                   el_sight *sight, el_error *err);

/* Gives back those that the grids have. */
void el_sights_give_back(el_sights *sights, el_grids grids);

void el_sights_forget(el_sights *sights, const el_backend *owner);

#endif
