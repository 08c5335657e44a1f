#include "engine/media/tiling.h"

#include <math.h>

static double rounded(size_t side, double least)
{
    return fmax(least, rint((double)side / EL_TOKEN_SIDE) * EL_TOKEN_SIDE);
}

el_size el_whole_size(el_size upright, const el_tiling *tiling, size_t least, size_t most)
{
    const el_size size = {(size_t)rounded(upright.width, EL_TOKEN_SIDE),
                          (size_t)rounded(upright.height, EL_TOKEN_SIDE)};
    most = el_min(most, tiling->whole_pixels);
    if (size.width * size.height > most)
        return el_shrunk_size(upright, most);
    return size.width * size.height < least ? el_image_size(upright, least, SIZE_MAX) : size;
}

/* The grid closest to the image's shape. Of two as close, the larger if the image half fills it. */
el_size el_tile_grid(el_size upright, const el_tiling *tiling, size_t most)
{
    const size_t tile = tiling->side * tiling->side, area = upright.width * upright.height;
    const size_t room = (most - el_min(most, tiling->thumbnail ? tiling->whole_pixels : 0)) / tile;
    const double shape = (double)upright.width / (double)upright.height, half = EL_TOKEN_SIDE / 2.0;
    el_size best = {0};
    double best_gap = INFINITY;
    if (rounded(upright.width, half) * rounded(upright.height, half) <=
        (double)tiling->whole_pixels * tiling->tolerance)
        return best;
    for (size_t count = tiling->min_tiles; count <= el_min(tiling->max_tiles, room); count++) {
        for (size_t across = 1; across <= count; across++) {
            const el_size grid = {across, count / across};
            const double gap = fabs(shape - (double)grid.width / (double)grid.height);
            if (count % across == 0 &&
                (gap < best_gap || (gap == best_gap && 2 * area > count * tile))) {
                best = grid;
                best_gap = gap;
            }
        }
    }
    return best;
}
