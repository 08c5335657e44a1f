#include "base/map.h"

#include <stdlib.h>

enum { MIN_CAPACITY = 16 };

typedef struct el_map_slot {
    el_str key; /* its data is NULL in a free slot */
    size_t value;
} slot;

/* The key's slot, or the free one where it would go, by linear probing. `capacity` is a power of
 * two. */
static slot *find(slot *slots, size_t capacity, el_str key)
{
    const uint64_t hash = el_hash(EL_HASH_START, key.data, key.size);
    size_t at = (size_t)(hash ^ hash >> 32) & (capacity - 1);
    while (slots[at].key.data && !el_str_equal(slots[at].key, key))
        at = (at + 1) & (capacity - 1);
    return &slots[at];
}

static bool grow(el_map *map)
{
    const size_t capacity = el_max(2 * map->capacity, MIN_CAPACITY);
    slot *slots = el_new(capacity, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key.data)
            *find(slots, capacity, map->slots[i].key) = map->slots[i];
    free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
    return true;
}

size_t el_map_get(const el_map *map, el_str key)
{
    const slot *found = map->count ? find(map->slots, map->capacity, key) : NULL;
    return found && found->key.data ? found->value : SIZE_MAX;
}

size_t *el_map_at(el_map *map, el_str key)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return NULL;
    slot *found = find(map->slots, map->capacity, key);
    if (!found->key.data) {
        const char *copy = el_arena_copy(&map->keys, key.size ? key : el_str_of(""));
        if (!copy)
            return NULL;
        *found = (slot){.key = {copy, key.size}, .value = SIZE_MAX};
        map->count++;
    }
    return &found->value;
}

size_t el_map_add(el_map *map, el_str key, size_t value)
{
    size_t *place = el_map_at(map, key);
    if (place && *place == SIZE_MAX)
        *place = value;
    return place ? *place : SIZE_MAX;
}

void el_map_free(el_map *map)
{
    free(map->slots);
    el_arena_free(&map->keys);
    *map = (el_map){0};
}
