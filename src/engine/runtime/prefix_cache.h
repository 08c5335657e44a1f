/* Prefixes kept between passes, within a budget of bytes. The least recently used go first.
 *
 * An entry's key is its back end, which fixes the model, precision and mask, its token ids, and the
 * digests of its pictures. The runtime's pool guards the cache: hold it during every call. */
#ifndef EL_PREFIX_CACHE_H
#define EL_PREFIX_CACHE_H

#include "engine/backends/backend.h"
#include "engine/families/plan.h"

enum { EL_PREFIX_CACHE_ENTRIES = 256 };

typedef struct {
    const el_backend *owner; /* NULL if the entry is free */
    el_prefix_state *prefix; /* NULL while it is only reserved */
    int32_t *tokens;
    el_digest *pictures;
    size_t count, bytes;
    uint64_t used_at;
    size_t users; /* the passes that have found or reserved it, and have not ended */
    float *rows;  /* [count][the plan's kept_width] */
} el_prefix_entry;

/* Zero it, and set the budget. */
typedef struct {
    size_t budget, bytes;
    uint64_t clock;
    el_prefix_entry entries[EL_PREFIX_CACHE_ENTRIES];
} el_prefix_cache;

/* The longest entry that is the start of the plan's stem, or with `whole` all of it. NULL if none.
 * It stays until its `users` is lowered again. */
el_prefix_entry *el_prefix_cache_find(el_prefix_cache *cache, const el_backend *owner,
                                      const el_plan *plan, bool whole);

/* Makes room for the stem's first `count` tokens. NULL if there is none, or they are there. */
el_prefix_entry *el_prefix_cache_reserve(el_prefix_cache *cache, const el_backend *owner,
                                         const el_plan *plan, size_t count);

/* Every reserved entry is settled when its pass ends. A NULL prefix gives the room back. */
void el_prefix_cache_commit(el_prefix_cache *cache, el_prefix_entry *entry,
                            el_prefix_state *prefix);

void el_prefix_cache_forget(el_prefix_cache *cache, const el_backend *owner);

#endif
