/* Orienting and resizing a picture, a stored row at a time, so that a large one is never
 * held whole. The bytes are those of torchvision's antialiased filters on the upright one. */
#ifndef EL_RESIZE_H
#define EL_RESIZE_H

#include "engine/media/geometry.h"

typedef struct el_resizer el_resizer;

/* `out` takes the upright RGB picture at its final size, and is whole after the last row. */
bool el_resizer_open(el_resizer **resizer, uint8_t *out, el_raster from,
                     const el_resizing *resizing, el_error *err);
void el_resizer_add(el_resizer *resizer, const uint8_t *rgb);
void el_resizer_close(el_resizer *resizer);

#endif
