#include "base/memory.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "base/os.h"

enum { ARENA_FIRST_BLOCK = 4096, ARENA_MAX_BLOCK = 1 << 20 };

struct el_arena_block {
    struct el_arena_block *previous;
    size_t size;
    uint64_t data[];
};

void *el_new(size_t count, size_t size)
{
    return calloc(el_max(count, 1), el_max(size, 1));
}

static char *fill(char *zeroed, el_str text)
{
    if (zeroed && text.size)
        memcpy(zeroed, text.data, text.size);
    return zeroed;
}

char *el_copy(el_str text)
{
    return fill(el_new(text.size + 1, 1), text);
}

bool el_reserve(void *array_pointer, size_t *capacity, size_t count, size_t size)
{
    assert(size > 0);
    if (count <= *capacity)
        return true;
    const size_t wanted = el_max(el_max(count, 16), *capacity + *capacity / 2);
    if (wanted > PTRDIFF_MAX / size)
        return false;
    void *array;
    memcpy(&array, array_pointer, sizeof array);
    array = realloc(array, wanted * size);
    if (!array)
        return false;
    memcpy(array_pointer, &array, sizeof array);
    *capacity = wanted;
    return true;
}

bool el_pages_alloc(el_pages *pages, size_t size)
{
    void *data = el_os_new_pages(el_max(size, 1));
    *pages = (el_pages){data, data ? el_max(size, 1) : 0};
    return data;
}

void el_pages_free(el_pages *pages)
{
    if (pages->data)
        el_os_free_pages(pages->data, pages->size);
    *pages = (el_pages){0};
}

void *el_arena_new(el_arena *arena, size_t count, size_t size)
{
    if (size && count > PTRDIFF_MAX / 2 / size)
        return NULL;
    const size_t bytes = el_round_up(count * size, sizeof(uint64_t));
    struct el_arena_block *block = arena->block;
    if (!block || bytes > block->size - arena->used) {
        const size_t next_size =
            block ? el_min(2 * block->size, ARENA_MAX_BLOCK) : ARENA_FIRST_BLOCK;
        block = el_new(sizeof *block + el_max(bytes, next_size), 1);
        if (!block)
            return NULL;
        block->previous = arena->block;
        block->size = el_max(bytes, next_size);
        *arena = (el_arena){block, 0};
    }
    arena->used += bytes;
    return (char *)block->data + arena->used - bytes;
}

char *el_arena_copy(el_arena *arena, el_str text)
{
    return fill(el_arena_new(arena, text.size + 1, 1), text);
}

void el_arena_free(el_arena *arena)
{
    while (arena->block) {
        struct el_arena_block *block = arena->block;
        arena->block = block->previous;
        free(block);
    }
    arena->used = 0;
}
