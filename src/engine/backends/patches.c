#include "engine/backends/patches.h"

#include <math.h>

el_patch_place el_place_of_patch(const el_pixels *picture, size_t patch)
{
    const size_t block = patch / EL_MERGED, across = picture->width / EL_PATCH_SIDE / 2;
    return (el_patch_place){2 * (block / across) + patch % 4 / 2, 2 * (block % across) + patch % 2};
}

void el_cut_patch(float out[EL_PATCH_VALUES], const el_pixels *picture, size_t frame, size_t patch)
{
    const el_patch_place place = el_place_of_patch(picture, patch);
    const size_t top = (picture->still ? 0 : frame * picture->height) + place.row * EL_PATCH_SIDE;
    for (size_t y = 0; y < EL_PATCH_SIDE; y++) {
        const uint8_t *rgb =
            picture->rgb + 3 * ((top + y) * picture->width + place.column * EL_PATCH_SIDE);
        for (size_t c = 0; c < 3; c++)
            for (size_t x = 0; x < EL_PATCH_SIDE; x++)
                out[(c * EL_PATCH_SIDE + y) * EL_PATCH_SIDE + x] =
                    ((float)rgb[3 * x + c] - 127.5f) / 127.5f;
    }
}

/* Along one axis, a patch takes these shares of `count` of the table's places. */
typedef struct {
    size_t first, count;
    float shares[EL_MAX_POSITION_SIDE];
} el_position_mix;

/* Qwen's goes from corner to corner, and is sampled bilinearly. */
static el_position_mix between_corners(size_t side, size_t patch, size_t patches)
{
    const size_t steps = patches - 1, at = patch * (side - 1);
    const float beyond = (float)(at % steps) / (float)steps;
    return (el_position_mix){at / steps, at % steps ? 2 : 1, {1 - beyond, beyond}};
}

/* SigLIP's is resized like a picture, with a triangle that widens as the table shrinks. */
static el_position_mix antialiased(size_t side, size_t patch, size_t patches)
{
    const double scale = (double)side / (double)patches, reach = fmax(scale, 1);
    const double centre = scale * ((double)patch + 0.5);
    el_position_mix mix = {(size_t)fmax(centre - reach + 0.5, 0)};
    mix.count = el_min((size_t)(centre + reach + 0.5), side) - mix.first;
    float sum = 0;
    for (size_t i = 0; i < mix.count; i++) {
        mix.shares[i] = (float)fmax(0, 1 - fabs((double)(mix.first + i) + 0.5 - centre) / reach);
        sum += mix.shares[i];
    }
    for (size_t i = 0; i < mix.count; i++)
        mix.shares[i] /= sum;
    return mix;
}

void el_add_position(float *x, const float *table, const el_tower *tower, const el_pixels *picture,
                     size_t patch)
{
    const size_t side = tower->position_side, width = tower->width;
    const el_patch_place place = el_place_of_patch(picture, patch);
    el_position_mix (*const shares)(size_t, size_t, size_t) =
        tower->is_siglip ? antialiased : between_corners;
    const el_position_mix down = shares(side, place.row, picture->height / EL_PATCH_SIDE),
                          across = shares(side, place.column, picture->width / EL_PATCH_SIDE);
    for (size_t k = 0; k < down.count * across.count; k++) {
        const size_t y = k / across.count, column = k % across.count;
        const float share = down.shares[y] * across.shares[column];
        const float *learned = table + ((down.first + y) * side + across.first + column) * width;
        for (size_t i = 0; i < width; i++)
            x[i] += share * learned[i];
    }
}
