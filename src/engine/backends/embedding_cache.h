/* Encoded pictures, kept while a request needs them and then within a budget of bytes. The least
 * recently used go first. An entry's key is its back end, and the digest of the picture's content
 * and size. Any thread may call, with or without the pool. */
#ifndef EL_EMBEDDING_CACHE_H
#define EL_EMBEDDING_CACHE_H

#include "base/media/digest.h"
#include "base/thread.h"
#include "engine/backends/backend.h"

typedef struct {
    el_lock lock;
    size_t budget;
    struct el_embedding_entry *newest;
} el_embedding_cache;

void el_embedding_cache_init(el_embedding_cache *embedding_cache, size_t budget);
/* Every back end has been forgotten. */
void el_embedding_cache_destroy(el_embedding_cache *embedding_cache);

/* NULL if there is none. What is found stays until it is given back. */
const el_embedding *el_embedding_cache_find(el_embedding_cache *embedding_cache,
                                            const el_backend *owner, const el_digest *key);

/* Takes the sight, come what may, which then counts as found. */
bool el_embedding_cache_add(el_embedding_cache *embedding_cache, const el_backend *owner,
                            const el_digest *key, el_embedding *embedding, el_error *err);

/* Gives back those that the grids have. */
void el_embedding_cache_release(el_embedding_cache *embedding_cache, el_grids grids);

void el_embedding_cache_forget(el_embedding_cache *embedding_cache, const el_backend *owner);

#endif
