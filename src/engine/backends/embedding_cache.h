/* An LRU cache of embeddings: those of pictures, and a sentence encoder's of options. An entry
 * stays while a request holds it, and afterwards within a budget of bytes. Its key is its back end
 * and a digest of what was encoded. Any thread may call, with or without the pool. */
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

void el_embedding_cache_init(el_embedding_cache *cache, size_t budget);
/* Every back end must have been forgotten. */
void el_embedding_cache_destroy(el_embedding_cache *cache);

/* NULL if there is none. The caller holds what it finds, until it releases it. */
const el_embedding *el_embedding_cache_find(el_embedding_cache *cache, const el_backend *owner,
                                            const el_digest *key);

/* Takes ownership of the embedding, even on failure, and marks it most recently used. The caller
 * holds it as if it had found it. */
bool el_embedding_cache_add(el_embedding_cache *cache, const el_backend *owner,
                            const el_digest *key, el_embedding *embedding, el_error *err);

/* NULL does nothing. */
void el_embedding_cache_release(el_embedding_cache *cache, const el_embedding *embedding);

/* Drops a back end's entries. */
void el_embedding_cache_forget(el_embedding_cache *cache, const el_backend *owner);

#endif
