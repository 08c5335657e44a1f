/* A hash table from text to a number, such as an index. Its hash does not resist chosen collisions,
 * so it is for a user's own files, and not for what strangers send to a server. */
#ifndef EL_MAP_H
#define EL_MAP_H

#include "base/memory.h"

/* Zeroed, it is empty. */
typedef struct {
    struct el_map_slot *slots;
    size_t count, capacity;
    el_arena keys;
} el_map;

/* The key's value, or SIZE_MAX if it has none. */
size_t el_map_get(const el_map *map, el_str key);

/* Where the key's value is kept, until the next call. A new key is copied, and starts with
 * SIZE_MAX. NULL when out of memory. */
size_t *el_map_at(el_map *map, el_str key);

/* Gives the key `value` unless it has one, and returns the one that it then has. SIZE_MAX when out
 * of memory. */
size_t el_map_add(el_map *map, el_str key, size_t value);

/* Leaves it empty. */
void el_map_free(el_map *map);

#endif
