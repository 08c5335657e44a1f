/* Photo files. Each format has a reader of its header and a reader of its pixels. Both fail with
 * ELIGO_ERR_MEDIA, or when memory is short. */
#ifndef EL_PHOTO_H
#define EL_PHOTO_H

#include "base/buffer.h"
#include "base/media/format.h"
#include "base/media/pixels.h"
#include "engine/media/resize.h"

/* Where a reader sends the rows. */
typedef struct {
    el_resizer *resizer; /* opened with the header's raster */
    el_backdrop backdrop;
    el_stop stop;
} el_sink;

/* Adds a row of RGB or RGBA pixels, and may overwrite it. Fails if the work is stopped. */
bool el_sink_row(el_sink *sink, uint8_t *row, size_t width, bool has_alpha, el_error *err);

/* The first also checks the size against the limits. */
bool el_photo_header(el_raster *raster, el_format format, el_str file, el_error *err);
bool el_photo_read(el_sink *to, el_format format, el_str file, el_error *err);

/* Fills an empty buffer with a PNG file. */
bool el_png_write(el_buffer *out, const uint8_t *rgb, el_size size, el_error *err);

/* ---- Each format's own ---- */

bool el_png_header(el_raster *raster, el_str file, el_error *err);
bool el_jpeg_header(el_raster *raster, el_str file, el_error *err);
bool el_webp_header(el_raster *raster, el_str file, el_error *err);
bool el_png_read(el_sink *to, el_str file, el_error *err);
bool el_jpeg_read(el_sink *to, el_str file, el_error *err);
bool el_webp_read(el_sink *to, el_str file, el_error *err);

/* HEIC and AVIF. In a build without libheif, these fail with ELIGO_ERR_UNSUPPORTED. */
bool el_heif_header(el_raster *raster, el_format format, el_str file, el_error *err);
bool el_heif_read(el_sink *to, el_format format, el_str file, el_error *err);

/* GIF, BMP and TIFF, which ffmpeg turns into PNG. */
bool el_transcoded_header(el_raster *raster, el_format format, el_str file, el_error *err);
bool el_transcoded_read(el_sink *to, el_format format, el_str file, el_error *err);
bool el_tiff_page_read(el_sink *to, el_str file, size_t directory, el_error *err);

/* What the directory of a TIFF, or else the first of EXIF data, says of the orientation. Data that
 * is damaged says nothing. */
el_orientation el_tiff_orientation(el_str file, size_t directory);
el_orientation el_exif_orientation(el_str exif);

#endif
