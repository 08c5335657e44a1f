/* Allocation. Every function here returns NULL when memory is short or a size overflows. */
#ifndef EL_MEMORY_H
#define EL_MEMORY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

static inline size_t el_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t el_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t el_div_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

static inline size_t el_round_up(size_t a, size_t b)
{
    return el_div_up(a, b) * b;
}

/* A bump allocator over one block, aligned to cache lines. With a NULL base it only adds up sizes.
 */
typedef struct {
    uint8_t *base;
    size_t used;
} el_carver;

static inline void *el_carve(el_carver *carver, size_t count, size_t size)
{
    const size_t at = carver->used;
    carver->used += el_round_up(count * size, 64);
    return carver->base ? carver->base + at : NULL;
}

/* A zeroed array, which may be empty. Release it with free(). */
void *el_new(size_t count, size_t size);

/* A copy that ends with NUL. Release it with free(). */
char *el_copy(el_str text);

/* Grows the array whose pointer is at `array_pointer` to hold at least `count` elements. On failure
 * the array is unchanged. */
bool el_reserve(void *array_pointer, size_t *capacity, size_t count, size_t size);

/* Zeroed, page-aligned memory straight from the system, on huge pages where it allows them. */
typedef struct {
    void *data;
    size_t size;
} el_pages;

bool el_pages_alloc(el_pages *pages, size_t size);
void el_pages_free(el_pages *pages);

/* An arena (bump) allocator: everything in it is freed at once. A zeroed el_arena is empty. */
typedef struct {
    struct el_arena_block *block;
    size_t used;
} el_arena;

/* A zeroed array, aligned for any of our types. */
void *el_arena_new(el_arena *arena, size_t count, size_t size);
char *el_arena_copy(el_arena *arena, el_str text);
void el_arena_free(el_arena *arena);

#endif
