#include "engine/backends/embedding.h"

static void free_embedding(el_image_embedding *embedding)
{
    free(embedding);
}

el_image_embedding *el_image_embedding_new(size_t tokens, size_t width)
{
    const size_t bytes = tokens * width * sizeof(float);
    el_image_embedding *embedding = el_new(1, sizeof *embedding + bytes);
    if (embedding)
        *embedding = (el_image_embedding){free_embedding, bytes};
    return embedding;
}

float *el_image_embedding_rows(const el_image_embedding *embedding)
{
    return (float *)(embedding + 1);
}

bool el_embed(float *row, const el_backbone *b, const el_span *span, size_t i, size_t position,
              el_error *err)
{
    if (span->tokens[i] >= 0)
        return el_read_row(row, b->embedding, (size_t)span->tokens[i], b->width, err);
    const el_grid *grid = el_grid_before(span->grids, position);
    memcpy(row, el_image_embedding_rows(grid->embedding) + (position - grid->first) * b->width,
           b->width * sizeof *row);
    return true;
}
