#include "engine/runtime/sights.h"

#include "base/memory.h"

enum { MAX_IDLE = 1024 }; /* so that a search stays short */

typedef struct el_sight_entry {
    struct el_sight_entry *older;
    const el_backend *owner;
    el_digest key;
    el_sight *sight;
    size_t users;
} entry;

void el_sights_init(el_sights *sights, size_t budget)
{
    *sights = (el_sights){.budget = budget};
    el_lock_init(&sights->lock);
}

void el_sights_destroy(el_sights *sights)
{
    el_lock_destroy(&sights->lock);
}

/* Drops the idle entries that do not fit after the newer ones, and all of one owner's. */
static void trim(el_sights *sights, const el_backend *closing)
{
    size_t room = sights->budget, places = MAX_IDLE;
    for (entry **link = &sights->newest, *e; (e = *link);) {
        const bool fits = e->sight->bytes <= room && places;
        if (e->owner != closing && (e->users || fits)) {
            room -= fits ? e->sight->bytes : 0;
            places -= fits;
            link = &e->older;
            continue;
        }
        *link = e->older;
        e->sight->free(e->sight);
        free(e);
    }
}

const el_sight *el_sights_find(el_sights *sights, const el_backend *owner, const el_digest *key)
{
    el_lock_take(&sights->lock);
    entry **link = &sights->newest;
    while (*link && ((*link)->owner != owner || el_digest_compare(&(*link)->key, key) != 0))
        link = &(*link)->older;
    entry *found = *link;
    if (found) {
        found->users++;
        *link = found->older;
        found->older = sights->newest;
        sights->newest = found;
    }
    el_lock_drop(&sights->lock);
    return found ? found->sight : NULL;
}

bool el_sights_add(el_sights *sights, const el_backend *owner, const el_digest *key,
                   el_sight *sight, el_error *err)
{
    entry *added = el_new(1, sizeof *added);
    if (!added) {
        sight->free(sight);
        return el_fail_memory(err);
    }
    el_lock_take(&sights->lock);
    *added = (entry){sights->newest, owner, *key, sight, 1};
    sights->newest = added;
    el_lock_drop(&sights->lock);
    return true;
}

void el_sights_give_back(el_sights *sights, el_grids grids)
{
    if (!grids.count)
        return;
    el_lock_take(&sights->lock);
    for (entry *e = sights->newest; e; e = e->older)
        for (size_t i = 0; i < grids.count; i++)
            e->users -= grids.items[i].sight == e->sight;
    trim(sights, NULL);
    el_lock_drop(&sights->lock);
}

void el_sights_forget(el_sights *sights, const el_backend *owner)
{
    el_lock_take(&sights->lock);
    trim(sights, owner);
    el_lock_drop(&sights->lock);
}
