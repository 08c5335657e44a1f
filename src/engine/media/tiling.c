#include "engine/media/tiling.h"

#include <math.h>

/* ---- By shape ---- */

static double rounded(size_t side, size_t unit, double min)
{
    return fmax(min, rint((double)side / (double)unit) * (double)unit);
}

static el_size whole_size(el_size upright, size_t unit, size_t min, size_t max)
{
    const el_size size = {(size_t)rounded(upright.width, unit, (double)unit),
                          (size_t)rounded(upright.height, unit, (double)unit)};
    if (size.width * size.height > max)
        return el_shrunk_size(upright, unit, max);
    return size.width * size.height < min ? el_image_size(upright, unit, min, SIZE_MAX) : size;
}

/* The grid closest to the image's shape. Of two as close, the larger if the image half fills it. */
static el_size closest_grid(el_size upright, const el_tiling *tiling, size_t unit, size_t max)
{
    const size_t tile = tiling->side * tiling->side, area = upright.width * upright.height;
    const size_t room = (max - el_min(max, tiling->thumbnail ? tiling->whole_pixels : 0)) / tile;
    const double shape = (double)upright.width / (double)upright.height, half = (double)unit / 2;
    el_size best = {0};
    double best_gap = INFINITY;
    if (rounded(upright.width, unit, half) * rounded(upright.height, unit, half) <=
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

el_cut el_cut_by_shape(el_size upright, const el_tiling *tiling, el_filter filter, size_t unit,
                       size_t min_pixels, size_t max_pixels)
{
    const el_size tiles = closest_grid(upright, tiling, unit, max_pixels);
    const el_size canvas = {tiles.width * tiling->side, tiles.height * tiling->side};
    const el_size whole =
        whole_size(upright, unit, min_pixels, el_min(max_pixels, tiling->whole_pixels));
    return (el_cut){.tiles = tiles,
                    .canvas = el_resizing_to(canvas, filter),
                    .whole = el_resizing_to(whole, filter)};
}

/* ---- By the longer edge ---- */

/* Scales the longer edge to `edge`, and cuts the other's fraction off. The operations are the
 * makers', in their order: the last bit can decide a side. */
static el_size with_longer_edge(el_size size, size_t edge)
{
    const double ratio = (double)size.width / (double)size.height;
    if (size.width >= size.height)
        return (el_size){edge, (size_t)((double)edge / ratio)};
    return (el_size){(size_t)((double)edge * ratio), edge};
}

/* The makers' first step, which leaves both sides even. */
static el_size scaled(el_size upright, size_t edge)
{
    const el_size size = with_longer_edge(upright, edge);
    return (el_size){el_max(el_round_up(size.width, 2), 1), el_max(el_round_up(size.height, 2), 1)};
}

el_cut el_cut_by_longer_edge(el_size upright, const el_tiling *tiling, el_filter filter,
                             size_t max_pixels)
{
    const size_t side = tiling->side;
    const el_size tile = {side, side};
    for (size_t edge = tiling->longer_edge; edge > side; edge -= side) {
        const el_size first = scaled(upright, edge), again = with_longer_edge(first, edge);
        const el_size tiles = {el_div_up(el_max(again.width, 1), side),
                               el_div_up(el_max(again.height, 1), side)};
        const el_size canvas = {tiles.width * side, tiles.height * side};
        if (canvas.width * canvas.height <= max_pixels)
            return (el_cut){
                .tiles = tiles,
                .canvas = {.sizes = {first, canvas}, .count = 2, .filter = filter},
                .whole = {.sizes = {first, canvas, tile}, .count = 3, .filter = filter}};
    }
    /* As with the makers' do_image_splitting off */
    return (el_cut){.whole = {.sizes = {scaled(upright, tiling->longer_edge), tile},
                              .count = 2,
                              .filter = filter}};
}
