/* Photo files. Each format has a reader of its header and a reader of its pixels. Both fail with
 * ELIGO_ERR_MEDIA, or when memory is short. */
#ifndef EL_PHOTO_H
#define EL_PHOTO_H

#include "base/buffer.h"
#include "base/media/format.h"
#include "engine/media/resize.h"

/* These also check the size against the limits. */
bool el_png_header(el_raster *raster, el_str file, el_error *err);
bool el_jpeg_header(el_raster *raster, el_str file, el_error *err);
bool el_webp_header(el_raster *raster, el_str file, el_error *err);

/* These add every row, as the photo looks on white, to a resizer opened with the header's raster.
 */
bool el_png_read(el_resizer *to, el_str file, el_stop stop, el_error *err);
bool el_jpeg_read(el_resizer *to, el_str file, el_stop stop, el_error *err);
bool el_webp_read(el_resizer *to, el_str file, el_stop stop, el_error *err);

/* Fills an empty buffer with a PNG file. */
bool el_png_write(el_buffer *out, const uint8_t *rgb, el_size size, el_error *err);

/* ---- For those readers ---- */

/* What EXIF data says of the orientation. Data that is damaged says nothing. */
el_orientation el_exif_orientation(el_str exif);

/* Composites RGBA pixels over white, giving RGB in place. */
void el_lay_over_white(uint8_t *pixels, size_t count);

bool el_refuse_animation(const char *format, el_error *err);

#endif
