#include "engine/runtime/prefix_cache.h"

#include <assert.h>
#include <string.h>

static size_t pictures_within(const el_plan *plan, size_t count)
{
    const el_grid *last = el_grid_before(plan->grids, count - 1);
    return last ? (size_t)(last - plan->grids.items) + 1 : 0;
}

static bool is_prefix_of_plan(const el_plan *plan, const el_prefix_entry *entry)
{
    const el_tokens *shared_prefix = &plan->shared_prefix;
    if (entry->count > shared_prefix->count ||
        memcmp(entry->tokens, shared_prefix->ids, entry->count * sizeof *shared_prefix->ids) != 0)
        return false;
    const size_t picture_count = pictures_within(plan, entry->count);
    for (size_t i = 0; i < picture_count; i++)
        if (el_digest_compare(&entry->pictures[i], &plan->images.pictures[i].key) != 0)
            return false;
    return true;
}

static void drop(el_prefix_cache *cache, el_prefix_entry *entry)
{
    assert(entry->users == 0);
    if (entry->prefix)
        entry->prefix->free(entry->prefix);
    free(entry->tokens);
    free(entry->pictures);
    free(entry->rows);
    cache->bytes -= entry->bytes;
    *entry = (el_prefix_entry){0};
}

el_prefix_entry *el_prefix_cache_find(el_prefix_cache *cache, const el_backend *owner,
                                      const el_plan *plan, bool whole)
{
    el_prefix_entry *best = NULL;
    for (el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES; e++)
        if (e->owner == owner && e->prefix && (!best || e->count > best->count) &&
            (!whole || e->count == plan->shared_prefix.count) && is_prefix_of_plan(plan, e))
            best = e;
    if (best) {
        best->used_at = ++cache->clock;
        best->users++;
    }
    return best;
}

/* Looks only at entries that no pass has pinned. A free entry counts as the oldest, unless
 * `occupied_only` excludes it. */
static el_prefix_entry *least_recently_used(el_prefix_cache *cache, bool occupied_only)
{
    el_prefix_entry *found = NULL;
    for (el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES; e++)
        if ((e->owner || !occupied_only) && !e->users && (!found || e->used_at < found->used_at))
            found = e;
    return found;
}

el_prefix_entry *el_prefix_cache_reserve(el_prefix_cache *cache, const el_backend *owner,
                                         const el_plan *plan, size_t count)
{
    assert(count > 0 && count <= plan->shared_prefix.count);
    const size_t bytes = owner->prefix_size(owner, count) +
                         count * (sizeof(int32_t) + plan->kept_width * sizeof(float));
    size_t pinned = 0;
    for (const el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES;
         e++) {
        if (e->owner == owner && e->count == count && is_prefix_of_plan(plan, e))
            return NULL;
        pinned += e->users ? e->bytes : 0;
    }
    el_prefix_entry *entry = least_recently_used(cache, false);
    if (!entry || bytes > cache->budget - pinned)
        return NULL;
    const size_t picture_count = pictures_within(plan, count);
    int32_t *tokens = el_new(count, sizeof *tokens);
    el_digest *pictures = el_new(picture_count, sizeof *pictures);
    float *rows = el_new(count * plan->kept_width, sizeof *rows);
    if (!tokens || !pictures || !rows) {
        free(rows);
        free(tokens);
        free(pictures);
        return NULL;
    }
    drop(cache, entry);
    while (bytes > cache->budget - cache->bytes)
        drop(cache, least_recently_used(cache, true));
    memcpy(tokens, plan->shared_prefix.ids, count * sizeof *tokens);
    for (size_t i = 0; i < picture_count; i++)
        pictures[i] = plan->images.pictures[i].key;
    *entry = (el_prefix_entry){.owner = owner,
                               .tokens = tokens,
                               .pictures = pictures,
                               .count = count,
                               .bytes = bytes,
                               .used_at = ++cache->clock,
                               .users = 1,
                               .rows = rows};
    cache->bytes += bytes;
    return entry;
}

void el_prefix_cache_commit(el_prefix_cache *cache, el_prefix_entry *entry, el_prefix_state *prefix)
{
    assert(entry->owner && !entry->prefix && entry->users == 1);
    entry->prefix = prefix;
    entry->users--;
    if (!prefix)
        drop(cache, entry);
}

void el_prefix_cache_forget(el_prefix_cache *cache, const el_backend *owner)
{
    for (el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES; e++)
        if (e->owner == owner)
            drop(cache, e);
}
