/* Sizes of pictures, and how stored pixels lie. */
#ifndef EL_GEOMETRY_H
#define EL_GEOMETRY_H

#include "base/media/size.h"
#include "base/memory.h"

/* What makes stored pixels upright: first the mirrors, and then swapping x and y. */
typedef struct {
    bool mirror_x, mirror_y, swap;
} el_orientation;

typedef enum { EL_BICUBIC, EL_BILINEAR, EL_LANCZOS } el_filter;

/* The sizes that an upright image goes through. Some makers resize several times, and each time
 * rounds to bytes, so going straight to the last size would give other pixels. */
typedef struct {
    el_size sizes[3];
    size_t count;
    el_filter filter;
} el_resizing;

static inline el_resizing el_resizing_to(el_size size, el_filter filter)
{
    return (el_resizing){.sizes = {size}, .count = 1, .filter = filter};
}

static inline el_size el_final_size(const el_resizing *resizing)
{
    return resizing->sizes[resizing->count - 1];
}

/* A picture as it is stored. */
typedef struct {
    el_size size;
    el_orientation orientation;
} el_raster;

static inline el_size el_oriented(el_size size, el_orientation orientation)
{
    return orientation.swap ? (el_size){size.height, size.width} : size;
}

/* The sizes below have sides that are multiples of `unit`, the pixels across one token. They follow
 * Qwen's smart_resize. */

/* The size at which a model sees an image: with `min` to `max` pixels. */
el_size el_image_size(el_size upright, size_t unit, size_t min, size_t max);

/* That size for an image that is known to have too many. */
el_size el_shrunk_size(el_size upright, size_t unit, size_t max);

/* The size of a video's frames: at most `max` pixels each, and at least `min` in all `count`. */
el_size el_frame_size(el_size upright, size_t unit, size_t count, size_t min, size_t max);

/* The same where all `count` frames share `max` pixels. */
el_size el_clip_size(el_size upright, size_t unit, size_t count, size_t min, size_t max);

#endif
