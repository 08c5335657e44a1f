#include "engine/backends/patches.h"

#include <math.h>

el_patch_place el_place_of_patch(const el_tower *tower, const el_pixels *picture, size_t patch)
{
    const size_t merge = tower->merge_side, across = picture->width / tower->patch_side / merge;
    const size_t token = patch / (merge * merge), within = patch % (merge * merge);
    return (el_patch_place){.row = merge * (token / across) + within / merge,
                            .column = merge * (token % across) + within % merge};
}

void el_cut_patch(float *out, const el_tower *tower, const el_pixels *picture, size_t frame,
                  size_t patch)
{
    const size_t side = tower->patch_side;
    const el_patch_place place = el_place_of_patch(tower, picture, patch);
    const size_t top = (picture->still ? 0 : frame * picture->height) + place.row * side;
    for (size_t y = 0; y < side; y++) {
        const uint8_t *rgb = picture->rgb + 3 * ((top + y) * picture->width + place.column * side);
        for (size_t c = 0; c < 3; c++)
            for (size_t x = 0; x < side; x++)
                out[(c * side + y) * side + x] = ((float)rgb[3 * x + c] - 127.5f) / 127.5f;
    }
}

/* Along one axis, a patch's position is a weighted sum of `count` of the table's entries. */
typedef struct {
    size_t first, count;
    float shares[EL_MAX_POSITION_SIDE];
} el_position_mix;

/* As PyTorch's bilinear interpolation with align_corners. */
static el_position_mix align_corners(size_t side, size_t patch, size_t patches)
{
    const size_t steps = patches - 1, at = patch * (side - 1);
    const float beyond = (float)(at % steps) / (float)steps;
    return (el_position_mix){
        .first = at / steps, .count = at % steps ? 2 : 1, .shares = {1 - beyond, beyond}};
}

/* As its antialiased bilinear interpolation: a triangle that widens as the table shrinks. */
static el_position_mix antialiased(size_t side, size_t patch, size_t patches)
{
    const double scale = (double)side / (double)patches, reach = fmax(scale, 1);
    const double centre = scale * ((double)patch + 0.5);
    el_position_mix mix = {.first = (size_t)fmax(centre - reach + 0.5, 0)};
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
    const el_patch_place place = el_place_of_patch(tower, picture, patch);
    el_position_mix (*const shares)(size_t, size_t, size_t) =
        tower->architecture->resampling == EL_ANTIALIASED ? antialiased : align_corners;
    const el_position_mix down = shares(side, place.row, picture->height / tower->patch_side),
                          across = shares(side, place.column, picture->width / tower->patch_side);
    for (size_t k = 0; k < down.count * across.count; k++) {
        const size_t y = k / across.count, column = k % across.count;
        const float share = down.shares[y] * across.shares[column];
        const float *learned = table + ((down.first + y) * side + across.first + column) * width;
        for (size_t i = 0; i < width; i++)
            x[i] += share * learned[i];
    }
}
