/* Sizes of pictures, and how stored pixels lie. */
#ifndef EL_GEOMETRY_H
#define EL_GEOMETRY_H

#include "base/media/size.h"
#include "base/memory.h"

enum { EL_TOKEN_SIDE = 32 }; /* a token stands for a square of this many pixels each way */

/* What makes stored pixels upright: first the mirrors, and then swapping x and y. */
typedef struct {
    bool mirror_x, mirror_y, swap;
} el_orientation;

typedef enum { EL_BICUBIC, EL_BILINEAR } el_filter;

/* A picture as it is stored. */
typedef struct {
    el_size size;
    el_orientation orientation;
} el_raster;

static inline el_size el_oriented(el_size size, el_orientation orientation)
{
    return orientation.swap ? (el_size){size.height, size.width} : size;
}

static inline size_t el_tokens_of(el_size size)
{
    return size.width / EL_TOKEN_SIDE * (size.height / EL_TOKEN_SIDE);
}

/* The size, in whole tokens, at which a model sees an image: with `least` to `most` pixels. */
el_size el_image_size(el_size upright, size_t least, size_t most);

/* That size for an image that is known to have too many. */
el_size el_shrunk_size(el_size upright, size_t most);

/* The size of a video's frames: `most` pixels each, and `least` in all `count` of them. */
el_size el_frame_size(el_size upright, size_t count, size_t least, size_t most);

/* The same where all `count` frames share `most` pixels. */
el_size el_clip_size(el_size upright, size_t count, size_t least, size_t most);

#endif
