/* Choosing a photo's reader, and what the readers share. */
#include "engine/media/photo.h"
#include "base/media/structure.h"

enum { ORIENTATION_TAG = 0x0112 };

el_orientation el_tiff_orientation(el_str file, size_t directory)
{
    static const el_orientation orientations[] = {
        [2] = {.mirror_x = true},
        [3] = {.mirror_x = true, .mirror_y = true},
        [4] = {.mirror_y = true},
        [5] = {.swap = true},
        [6] = {.mirror_y = true, .swap = true},
        [7] = {.mirror_x = true, .mirror_y = true, .swap = true},
        [8] = {.mirror_x = true, .swap = true}};
    const uint64_t value = el_tiff_field(file, directory, ORIENTATION_TAG);
    return orientations[value < EL_COUNT(orientations) ? value : 0];
}

el_orientation el_exif_orientation(el_str exif)
{
    if (exif.size > 6 && el_str_starts(exif, "Exif"))
        exif = (el_str){exif.data + 6, exif.size - 6};
    return el_tiff_orientation(exif, el_tiff_first_directory(exif));
}

bool el_sink_row(el_sink *sink, uint8_t *row, size_t width, bool has_alpha, el_error *err)
{
    if (has_alpha)
        el_lay_over(&sink->backdrop, row, width);
    el_resizer_add(sink->resizer, row);
    return !el_stopped(sink->stop) || el_fail_stopped(err);
}

bool el_photo_header(el_raster *raster, el_format format, el_str file, el_error *err)
{
    switch (format) {
    case EL_PNG:
        return el_png_header(raster, file, err);
    case EL_JPEG:
        return el_jpeg_header(raster, file, err);
    case EL_WEBP:
        return el_webp_header(raster, file, err);
    case EL_HEIC:
    case EL_AVIF:
        return el_heif_header(raster, format, file, err);
    default:
        return el_transcoded_header(raster, format, file, err);
    }
}

bool el_photo_read(el_sink *to, el_format format, el_str file, el_error *err)
{
    switch (format) {
    case EL_PNG:
        return el_png_read(to, file, err);
    case EL_JPEG:
        return el_jpeg_read(to, file, err);
    case EL_WEBP:
        return el_webp_read(to, file, err);
    case EL_HEIC:
    case EL_AVIF:
        return el_heif_read(to, format, file, err);
    default:
        return el_transcoded_read(to, format, file, err);
    }
}
