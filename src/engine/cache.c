#include "engine/cache.h"

#include <string.h>

static bool starts(const el_tokens *stem, const el_cache_entry *entry)
{
    return entry->count <= stem->count &&
           memcmp(entry->tokens, stem->ids, entry->count * sizeof *stem->ids) == 0;
}

static void drop(el_cache *cache, el_cache_entry *entry)
{
    if (entry->prefix)
        entry->prefix->free(entry->prefix);
    free(entry->tokens);
    cache->bytes -= entry->bytes;
    *entry = (el_cache_entry){0};
}

const el_cache_entry *el_cache_find(el_cache *cache, const el_backend *owner, const el_tokens *stem,
                                    bool whole)
{
    el_cache_entry *best = NULL;
    for (el_cache_entry *e = cache->entries; e < cache->entries + EL_CACHE_ENTRIES; e++)
        if (e->owner == owner && e->prefix && (!best || e->count > best->count) &&
            (!whole || e->count == stem->count) && starts(stem, e))
            best = e;
    if (best)
        best->used_in = cache->pass;
    return best;
}

/* The least recently used of the entries that are taken, or else of all. A free one is oldest. */
static el_cache_entry *oldest(el_cache *cache, bool taken)
{
    el_cache_entry *found = NULL;
    for (el_cache_entry *e = cache->entries; e < cache->entries + EL_CACHE_ENTRIES; e++)
        if ((e->owner || !taken) && e->used_in < (found ? found->used_in : cache->pass))
            found = e;
    return found;
}

el_cache_entry *el_cache_reserve(el_cache *cache, const el_backend *owner, const el_tokens *stem,
                                 size_t count)
{
    const size_t bytes = owner->prefix_size(owner, count) + count * sizeof *stem->ids;
    size_t held = 0;
    for (const el_cache_entry *e = cache->entries; e < cache->entries + EL_CACHE_ENTRIES; e++) {
        if (e->owner == owner && e->count == count && starts(stem, e))
            return NULL;
        held += e->used_in == cache->pass ? e->bytes : 0;
    }
    el_cache_entry *entry = oldest(cache, false);
    int32_t *tokens = entry && bytes <= cache->budget - held ? el_new(count, sizeof *tokens) : NULL;
    if (!tokens)
        return NULL;
    drop(cache, entry);
    while (bytes > cache->budget - cache->bytes)
        drop(cache, oldest(cache, true));
    memcpy(tokens, stem->ids, count * sizeof *tokens);
    *entry = (el_cache_entry){owner, NULL, tokens, count, bytes, cache->pass};
    cache->bytes += bytes;
    return entry;
}

void el_cache_settle(el_cache *cache, el_cache_entry *entry, el_prefix *prefix)
{
    entry->prefix = prefix;
    if (!prefix)
        drop(cache, entry);
}

void el_cache_forget(el_cache *cache, const el_backend *owner)
{
    for (el_cache_entry *e = cache->entries; e < cache->entries + EL_CACHE_ENTRIES; e++)
        if (e->owner == owner)
            drop(cache, e);
}
