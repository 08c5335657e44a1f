/* Cutting a large image into square tiles, which the tower encodes one by one. */
#ifndef EL_TILING_H
#define EL_TILING_H

#include "engine/media/geometry.h"

typedef enum {
    EL_NO_TILES,
    /* LFM2-VL: a large image takes the grid that is closest to its shape. */
    EL_TILES_BY_SHAPE,
    /* Idefics3: the longer edge is scaled to whole tiles, and the other stretched to the next whole
     * tile. The whole image is squeezed into one tile. */
    EL_TILES_BY_LONGER_EDGE
} el_tiling_scheme;

typedef struct {
    el_tiling_scheme scheme;
    size_t side;    /* of a tile */
    bool thumbnail; /* whether the whole image follows its tiles */

    /* By shape */
    size_t min_tiles, max_tiles;
    size_t whole_pixels; /* the limit for the whole image */
    double tolerance;    /* an image is tiled if it has over tolerance * whole_pixels */

    size_t longer_edge; /* for EL_TILES_BY_LONGER_EDGE, in pixels, from the makers' settings */
} el_tiling;

typedef struct {
    el_size tiles;      /* across and down; 0 for none */
    el_resizing canvas; /* to the image that they are cut from */
    el_resizing whole;
} el_cut;

/* `unit` is the pixels across one token. With the whole image, the tiles have at most `max_pixels`.
 */
el_cut el_cut_by_shape(el_size upright, const el_tiling *tiling, el_filter filter, size_t unit,
                       size_t min_pixels, size_t max_pixels);

/* The tiles have at most `max_pixels`, and the whole image is one more. */
el_cut el_cut_by_longer_edge(el_size upright, const el_tiling *tiling, el_filter filter,
                             size_t max_pixels);

#endif
