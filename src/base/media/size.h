/* The size of an image or a frame, and its limits. */
#ifndef EL_SIZE_H
#define EL_SIZE_H

#include "base/error.h"

enum {
    EL_MAX_PIXELS = 1 << 28,       /* of an image that is read a row at a time */
    EL_MAX_HELD_PIXELS = 1 << 27,  /* of an image that its decoder holds whole in memory */
    EL_MAX_FRAME_PIXELS = 1 << 26, /* of a video's frame */
    EL_MAX_RATIO = 200
};

typedef struct {
    size_t width, height;
} el_size;

/* Fails with ELIGO_ERR_MEDIA unless it has 1 to `max_pixels` pixels and an aspect ratio within
 * EL_MAX_RATIO. */
bool el_check_size(el_size size, size_t max_pixels, el_error *err);

#endif
