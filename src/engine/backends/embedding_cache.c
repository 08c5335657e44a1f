#include "engine/backends/embedding_cache.h"

#include <assert.h>

#include "base/memory.h"

enum { MAX_IDLE = 1024 }; /* so that a search stays short */

typedef struct el_embedding_entry {
    struct el_embedding_entry *older;
    const el_backend *owner;
    el_digest key;
    el_embedding *embedding;
    size_t users;
} entry;

void el_embedding_cache_init(el_embedding_cache *cache, size_t budget)
{
    *cache = (el_embedding_cache){.budget = budget};
    el_lock_init(&cache->lock);
}

void el_embedding_cache_destroy(el_embedding_cache *cache)
{
    assert(!cache->newest);
    el_lock_destroy(&cache->lock);
}

/* Drops the idle entries that do not fit after the newer ones, and all of one owner's. */
static void trim(el_embedding_cache *cache, const el_backend *closing)
{
    size_t bytes_left = cache->budget, entries_left = MAX_IDLE;
    for (entry **link = &cache->newest; *link;) {
        entry *e = *link;
        const bool fits = e->embedding->bytes <= bytes_left && entries_left;
        if (e->owner != closing && (e->users || fits)) {
            bytes_left -= fits ? e->embedding->bytes : 0;
            entries_left -= fits;
            link = &e->older;
            continue;
        }
        *link = e->older;
        e->embedding->free(e->embedding);
        free(e);
    }
}

const el_embedding *el_embedding_cache_find(el_embedding_cache *cache, const el_backend *owner,
                                            const el_digest *key)
{
    el_lock_take(&cache->lock);
    entry **link = &cache->newest;
    while (*link && ((*link)->owner != owner || el_digest_compare(&(*link)->key, key) != 0))
        link = &(*link)->older;
    entry *found = *link;
    if (found) {
        found->users++;
        *link = found->older;
        found->older = cache->newest;
        cache->newest = found;
    }
    el_lock_drop(&cache->lock);
    return found ? found->embedding : NULL;
}

bool el_embedding_cache_add(el_embedding_cache *cache, const el_backend *owner,
                            const el_digest *key, el_embedding *embedding, el_error *err)
{
    entry *added = el_new(1, sizeof *added);
    if (!added) {
        embedding->free(embedding);
        return el_fail_memory(err);
    }
    el_lock_take(&cache->lock);
    *added = (entry){
        .older = cache->newest, .owner = owner, .key = *key, .embedding = embedding, .users = 1};
    cache->newest = added;
    el_lock_drop(&cache->lock);
    return true;
}

void el_embedding_cache_release(el_embedding_cache *cache, const el_embedding *embedding)
{
    if (!embedding)
        return;
    el_lock_take(&cache->lock);
    entry *held = cache->newest;
    while (held->embedding != embedding)
        held = held->older;
    assert(held->users);
    held->users--;
    trim(cache, NULL);
    el_lock_drop(&cache->lock);
}

void el_embedding_cache_forget(el_embedding_cache *cache, const el_backend *owner)
{
    el_lock_take(&cache->lock);
    trim(cache, owner);
    el_lock_drop(&cache->lock);
}
