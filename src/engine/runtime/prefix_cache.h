/* An LRU cache of prompt prefixes (their KV cache and recurrent state), within a budget of bytes.
 *
 * An entry's key is its back end, which fixes the model, precision and mask, its token ids, and the
 * digests of its pictures. An entry is superseded when one for a later turn of its state arrives.
 * It may still serve an edited or repeated turn, but it is the first to go.
 *
 * Its lane's pool guards the cache: hold it during every call. */
#ifndef EL_PREFIX_CACHE_H
#define EL_PREFIX_CACHE_H

#include "engine/backends/backend.h"
#include "engine/families/plan.h"

enum {
    EL_PREFIX_CACHE_ENTRIES = 256,
    /* Caching a prefix costs about as much as running a few tokens, so it must save this many. */
    EL_WORTH_KEEPING = 16
};

typedef struct {
    const el_backend *owner; /* NULL if the entry is free */
    el_prefix_state *prefix; /* NULL while it is only reserved */
    int32_t *tokens;
    el_digest *pictures;
    size_t count, bytes;
    size_t stem; /* its plan's, or 0 if it ends sooner and so belongs to no one state */
    bool superseded;
    uint64_t used_at;
    size_t users; /* unfinished passes that found or reserved it; they pin it */
    float *rows;  /* [count][the plan's kept_width] */
} el_prefix_entry;

/* Zero it, and set the budget. */
typedef struct {
    size_t budget, bytes;
    uint64_t clock;
    el_prefix_entry entries[EL_PREFIX_CACHE_ENTRIES];
} el_prefix_cache;

/* What the cache has of a plan's shared prefix. */
typedef struct {
    el_prefix_entry *entry; /* or NULL */
    size_t count;           /* the first tokens, which that supplies */
    size_t seen;            /* the most that any entry has in common with it, usable or not */
} el_prefix_match;

/* Finds the longest start of the plan's shared prefix that can be restored or, with `whole`, only
 * all of it. The entry is pinned until the caller decrements its `users`. */
el_prefix_match el_prefix_cache_find(el_prefix_cache *cache, const el_backend *owner,
                                     const el_plan *plan, bool whole);

/* Reserves an entry for the first `count` tokens of the shared prefix, evicting others as needed.
 * NULL if there is no room, or they already have an entry. */
el_prefix_entry *el_prefix_cache_reserve(el_prefix_cache *cache, const el_backend *owner,
                                         const el_plan *plan, size_t count);

/* Call it for every reserved entry when its pass ends, with any plan that starts with the entry.
 * Takes ownership of `prefix`; NULL cancels the reservation. */
void el_prefix_cache_commit(el_prefix_cache *cache, el_prefix_entry *entry, const el_plan *plan,
                            el_prefix_state *prefix);

void el_prefix_cache_forget(el_prefix_cache *cache, const el_backend *owner);

#endif
