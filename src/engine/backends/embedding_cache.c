#include "engine/backends/embedding_cache.h"

#include "base/memory.h"

enum { MAX_IDLE = 1024 }; /* so that a search stays short */

typedef struct el_embedding_entry {
    struct el_embedding_entry *older;
    const el_backend *owner;
    el_digest key;
    el_embedding *embedding;
    size_t users;
} entry;

void el_embedding_cache_init(el_embedding_cache *embedding_cache, size_t budget)
{
    *embedding_cache = (el_embedding_cache){.budget = budget};
    el_lock_init(&embedding_cache->lock);
}

void el_embedding_cache_destroy(el_embedding_cache *embedding_cache)
{
    el_lock_destroy(&embedding_cache->lock);
}

/* Drops the idle entries that do not fit after the newer ones, and all of one owner's. */
static void trim(el_embedding_cache *embedding_cache, const el_backend *closing)
{
    size_t room = embedding_cache->budget, places = MAX_IDLE;
    for (entry **link = &embedding_cache->newest, *e; (e = *link);) {
        const bool fits = e->embedding->bytes <= room && places;
        if (e->owner != closing && (e->users || fits)) {
            room -= fits ? e->embedding->bytes : 0;
            places -= fits;
            link = &e->older;
            continue;
        }
        *link = e->older;
        e->embedding->free(e->embedding);
        free(e);
    }
}

const el_embedding *el_embedding_cache_find(el_embedding_cache *embedding_cache,
                                            const el_backend *owner, const el_digest *key)
{
    el_lock_take(&embedding_cache->lock);
    entry **link = &embedding_cache->newest;
    while (*link && ((*link)->owner != owner || el_digest_compare(&(*link)->key, key) != 0))
        link = &(*link)->older;
    entry *found = *link;
    if (found) {
        found->users++;
        *link = found->older;
        found->older = embedding_cache->newest;
        embedding_cache->newest = found;
    }
    el_lock_drop(&embedding_cache->lock);
    return found ? found->embedding : NULL;
}

bool el_embedding_cache_add(el_embedding_cache *embedding_cache, const el_backend *owner,
                            const el_digest *key, el_embedding *embedding, el_error *err)
{
    entry *added = el_new(1, sizeof *added);
    if (!added) {
        embedding->free(embedding);
        return el_fail_memory(err);
    }
    el_lock_take(&embedding_cache->lock);
    *added = (entry){embedding_cache->newest, owner, *key, embedding, 1};
    embedding_cache->newest = added;
    el_lock_drop(&embedding_cache->lock);
    return true;
}

void el_embedding_cache_release(el_embedding_cache *embedding_cache, el_grids grids)
{
    if (!grids.count)
        return;
    el_lock_take(&embedding_cache->lock);
    for (entry *e = embedding_cache->newest; e; e = e->older)
        for (size_t i = 0; i < grids.count; i++)
            e->users -= grids.items[i].embedding == e->embedding;
    trim(embedding_cache, NULL);
    el_lock_drop(&embedding_cache->lock);
}

void el_embedding_cache_forget(el_embedding_cache *embedding_cache, const el_backend *owner)
{
    el_lock_take(&embedding_cache->lock);
    trim(embedding_cache, owner);
    el_lock_drop(&embedding_cache->lock);
}
