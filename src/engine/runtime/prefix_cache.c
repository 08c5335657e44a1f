#include "engine/runtime/prefix_cache.h"

#include <assert.h>
#include <string.h>

static size_t pictures_within(const el_plan *plan, size_t count)
{
    const el_grid *last = el_grid_before(plan->grids, count - 1);
    return last ? (size_t)(last - plan->grids.items) + 1 : 0;
}

/* How many of the entry's first tokens the shared prefix starts with. They never part inside a
 * picture. */
static size_t common_length(const el_plan *plan, const el_prefix_entry *entry)
{
    const size_t limit = el_min(entry->count, plan->shared_prefix.count);
    size_t count = 0;
    for (size_t picture = 0; count < limit; count++) {
        if (entry->tokens[count] != plan->shared_prefix.ids[count])
            break;
        if (entry->tokens[count] != EL_GRID_START)
            continue;
        if (el_digest_compare(&entry->pictures[picture], &plan->images.pictures[picture].key) != 0)
            break;
        picture++;
    }
    return count;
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

el_prefix_match el_prefix_cache_find(el_prefix_cache *cache, const el_backend *owner,
                                     const el_plan *plan, bool whole)
{
    el_prefix_match best = {0}, partial = {0};
    size_t seen = 0;
    for (el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES; e++) {
        if (e->owner != owner || !e->prefix || (whole && e->count != plan->shared_prefix.count))
            continue;
        /* Features need the state's own rows, which an entry does not keep. */
        const size_t common =
            el_min(common_length(plan, e), plan->wants_features ? plan->system_prefix : SIZE_MAX);
        seen = el_max(seen, common);
        if (common == e->count && common > best.count)
            best = (el_prefix_match){.entry = e, .count = common};
        /* A request that needs little of a large entry must not pin it and keep it alive. */
        if (owner->resumes_anywhere && 2 * common >= e->count && common > partial.count)
            partial = (el_prefix_match){.entry = e, .count = common};
    }
    if (partial.count >= best.count + EL_WORTH_KEEPING)
        best = partial;
    best.seen = seen;
    if (best.entry) {
        best.entry->used_at = ++cache->clock;
        best.entry->superseded = false;
        best.entry->users++;
    }
    return best;
}

/* Free entries go first, then superseded ones, and of each kind the least recently used. */
static bool goes_before(const el_prefix_entry *a, const el_prefix_entry *b)
{
    if (a->owner && b->owner && a->superseded != b->superseded)
        return a->superseded;
    return a->used_at < b->used_at;
}

/* Looks only at entries that no pass has pinned. */
static el_prefix_entry *next_to_evict(el_prefix_cache *cache, bool occupied_only)
{
    el_prefix_entry *found = NULL;
    for (el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES; e++)
        if ((e->owner || !occupied_only) && !e->users && (!found || goes_before(e, found)))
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
        if (e->owner == owner && e->count == count && common_length(plan, e) == count)
            return NULL;
        pinned += e->users ? e->bytes : 0;
    }
    el_prefix_entry *entry = next_to_evict(cache, false);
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
        drop(cache, next_to_evict(cache, true));
    memcpy(tokens, plan->shared_prefix.ids, count * sizeof *tokens);
    for (size_t i = 0; i < picture_count; i++)
        pictures[i] = plan->images.pictures[i].key;
    *entry = (el_prefix_entry){.owner = owner,
                               .tokens = tokens,
                               .pictures = pictures,
                               .count = count,
                               .bytes = bytes,
                               .stem = count >= plan->stem ? plan->stem : 0,
                               .used_at = ++cache->clock,
                               .users = 1,
                               .rows = rows};
    cache->bytes += bytes;
    return entry;
}

/* Marks the entries of the earlier turns, if the next turn can resume from this one instead. */
static void supersede(el_prefix_cache *cache, const el_prefix_entry *entry, const el_plan *plan)
{
    if (entry->count != entry->stem && !entry->owner->resumes_anywhere)
        return;
    for (el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES; e++)
        if (e->owner == entry->owner && e->stem && e->stem < entry->stem &&
            common_length(plan, e) >= e->stem)
            e->superseded = true;
}

void el_prefix_cache_commit(el_prefix_cache *cache, el_prefix_entry *entry, const el_plan *plan,
                            el_prefix_state *prefix)
{
    assert(entry->owner && !entry->prefix && entry->users == 1);
    entry->prefix = prefix;
    entry->users--;
    if (prefix)
        supersede(cache, entry, plan);
    else
        drop(cache, entry);
}

void el_prefix_cache_forget(el_prefix_cache *cache, const el_backend *owner)
{
    for (el_prefix_entry *e = cache->entries; e < cache->entries + EL_PREFIX_CACHE_ENTRIES; e++)
        if (e->owner == owner)
            drop(cache, e);
}
