#include "engine/backends/embedding.h"

#include <assert.h>

static void free_embedding(el_embedding *embedding)
{
    free(embedding);
}

el_embedding *el_embedding_new(size_t tokens, size_t width)
{
    const size_t bytes = tokens * width * sizeof(float);
    el_embedding *embedding = el_new(1, sizeof *embedding + bytes);
    if (embedding)
        *embedding = (el_embedding){.free = free_embedding, .bytes = bytes};
    return embedding;
}

float *el_embedding_rows(const el_embedding *embedding)
{
    return (float *)(embedding + 1);
}

static bool add_row(float *row, const el_tensor *table, size_t index, size_t width, el_error *err)
{
    enum { STEP = 1024 }; /* whole blocks of any type */
    float part[STEP];
    for (size_t at = 0; table && at < width; at += STEP) {
        const size_t count = el_min(STEP, width - at);
        if (!el_read_floats(part, table, index * width + at, count, err))
            return false;
        for (size_t i = 0; i < count; i++)
            row[at + i] += part[i];
    }
    return true;
}

bool el_embed(float *row, const el_backbone *b, const el_span *span, size_t i, size_t position,
              el_error *err)
{
    if (span->tokens[i] < 0) {
        const el_grid *grid = el_grid_before(span->grids, position);
        assert(grid && position - grid->first < grid->rows * grid->columns);
        memcpy(row, el_embedding_rows(grid->embedding) + (position - grid->first) * b->width,
               b->width * sizeof *row);
        return true;
    }
    assert((size_t)span->tokens[i] < b->vocabulary);
    assert(!b->position_embedding || position < b->context);
    return el_read_row(row, b->embedding, (size_t)span->tokens[i], b->width, err) &&
           add_row(row, b->type_embedding, 0, b->width, err) &&
           add_row(row, b->position_embedding, position, b->width, err);
}
