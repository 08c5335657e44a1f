#include "engine/backends/sight.h"

static void free_sight(el_sight *sight)
{
    free(sight);
}

el_sight *el_sight_new(size_t tokens, size_t width)
{
    const size_t bytes = tokens * width * sizeof(float);
    el_sight *sight = el_new(1, sizeof *sight + bytes);
    if (sight)
        *sight = (el_sight){free_sight, bytes};
    return sight;
}

float *el_sight_rows(const el_sight *sight)
{
    return (float *)(sight + 1);
}

bool el_embed(float *row, const el_backbone *b, const el_span *span, size_t i, size_t position,
              el_error *err)
{
    if (span->tokens[i] >= 0)
        return el_read_row(row, b->embedding, (size_t)span->tokens[i], b->width, err);
    const el_grid *grid = el_grid_before(span->grids, position);
    memcpy(row, el_sight_rows(grid->sight) + (position - grid->first) * b->width,
           b->width * sizeof *row);
    return true;
}
