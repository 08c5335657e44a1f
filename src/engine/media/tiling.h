/* How LFM2-VL sees an image: whole, and if it is large, first as a grid of square tiles. */
#ifndef EL_TILING_H
#define EL_TILING_H

#include "engine/media/geometry.h"

typedef struct {
    size_t side; /* of a tile; 0 if the model sees images in another way */
    size_t min_tiles, max_tiles;
    size_t whole_pixels; /* the most for the whole image */
    double tolerance;    /* an image with over so many times that is large */
    bool thumbnail;      /* whether the whole image follows its tiles */
} el_tiling;

/* The size of the whole image, with at least `least` pixels. */
el_size el_whole_size(el_size upright, const el_tiling *tiling, size_t least, size_t most);

/* The tiles across and down, or none. With the whole image, they have at most `most` pixels. */
el_size el_tile_grid(el_size upright, const el_tiling *tiling, size_t most);

#endif
