#include "backends/patches.h"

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

/* The table is stretched over the picture, corner to corner, and sampled bilinearly. */
el_position_mix el_position_of_patch(const el_pixels *picture, size_t patch)
{
    const el_patch_place place = el_place_of_patch(picture, patch);
    const size_t last = EL_POSITION_SIDE - 1;
    const size_t down = picture->height / EL_PATCH_SIDE - 1,
                 across = picture->width / EL_PATCH_SIDE - 1;
    const size_t top = place.row * last / down, left = place.column * last / across;
    const float lower = (float)(place.row * last % down) / (float)down;
    const float right = (float)(place.column * last % across) / (float)across;
    el_position_mix mix;
    for (size_t i = 0; i < 4; i++) {
        mix.rows[i] = el_min(top + i / 2, last) * EL_POSITION_SIDE + el_min(left + i % 2, last);
        mix.shares[i] = (i / 2 ? lower : 1 - lower) * (i % 2 ? right : 1 - right);
    }
    return mix;
}
