/* From the pixels that decoders give to the opaque 8-bit RGB that models take. */
#ifndef EL_PIXELS_H
#define EL_PIXELS_H

#include <stdint.h>

#include "base/media/size.h"

/* ---- Transparency ---- */

/* What shows through a picture. It also gathers whether that suits the picture. */
typedef struct {
    uint8_t level; /* of grey */
    size_t pixels, clear_pixels;
    size_t edges, light_edges; /* visible pixels that follow a clear one */
} el_backdrop;

#define EL_WHITE_BACKDROP ((el_backdrop){.level = 255})
#define EL_GREY_BACKDROP ((el_backdrop){.level = 128})

/* Composites a row of RGBA pixels, giving RGB in place. */
void el_lay_over(el_backdrop *backdrop, uint8_t *pixels, size_t count);

/* After the last row: whether the picture has light shapes, such as lettering, that white hides. */
bool el_needs_grey(const el_backdrop *backdrop);

/* Both of those for a picture that is held whole. */
void el_flatten(uint8_t *pixels, el_size size);

/* ---- High dynamic range ---- */

typedef enum { EL_SDR, EL_HLG, EL_PQ } el_transfer;

typedef struct el_tone_map el_tone_map;

/* For BT.2100 pixels of 16 bits, most significant first. free() it. NULL when out of memory. */
el_tone_map *el_tone_map_new(el_transfer transfer);

/* Gives 8-bit BT.709 pixels in place. */
void el_tone_map_apply(const el_tone_map *map, uint8_t *pixels, size_t count);

#endif
