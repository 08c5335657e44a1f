/* A picture as the tower's patches. They go by blocks of 2 x 2, each of which becomes a token. */
#ifndef EL_PATCHES_H
#define EL_PATCHES_H

#include "engine/backends/backend.h"
#include "engine/weights/tower.h"

typedef struct {
    size_t row, column;
} el_patch_place;

static inline size_t el_patch_count(const el_pixels *picture)
{
    return picture->width / EL_PATCH_SIDE * (picture->height / EL_PATCH_SIDE);
}

el_patch_place el_place_of_patch(const el_pixels *picture, size_t patch);

/* One frame of a patch, as [channel][y][x] from -1 to 1. */
void el_cut_patch(float out[EL_PATCH_VALUES], const el_pixels *picture, size_t frame, size_t patch);

/* Adds a patch's share of the table of learned positions, which is stretched over the picture. */
void el_add_position(float *x, const float *table, const el_tower *tower, const el_pixels *picture,
                     size_t patch);

#endif
