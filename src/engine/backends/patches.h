/* A picture as the tower's patches. They are numbered token by token, so that the patches
 * that the projector merges are next to one another. */
#ifndef EL_PATCHES_H
#define EL_PATCHES_H

#include "engine/backends/backend.h"
#include "engine/weights/tower.h"

typedef struct {
    size_t row, column;
} el_patch_place;

static inline size_t el_patch_count(const el_tower *tower, const el_pixels *picture)
{
    return picture->width / tower->patch_side * (picture->height / tower->patch_side);
}

el_patch_place el_place_of_patch(const el_tower *tower, const el_pixels *picture, size_t patch);

/* One frame of a patch: el_patch_values() floats from -1 to 1, as [channel][y][x]. */
void el_cut_patch(float *out, const el_tower *tower, const el_pixels *picture, size_t frame,
                  size_t patch);

/* Adds a patch's share of the table of learned positions, which is stretched over the picture. */
void el_add_position(float *x, const float *table, const el_tower *tower, const el_pixels *picture,
                     size_t patch);

#endif
