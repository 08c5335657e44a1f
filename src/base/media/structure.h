/* How many pictures a file holds, found by walking its structure. Nothing is decoded. */
#ifndef EL_STRUCTURE_H
#define EL_STRUCTURE_H

#include "base/media/size.h"
#include "base/utf8.h"

/* The bytes of the PNG that `file` starts with, or 0 if that is truncated. */
size_t el_png_size(el_str file);
bool el_is_animated_png(el_str file);

/* Fails if it is truncated or damaged. */
bool el_check_gif(bool *is_animated, el_str file, el_error *err);

/* Whether it is a run of JPEGs, bare or as an HTTP camera sends them. A photo that carries a second
 * picture, such as a depth or gain map, is not. */
bool el_is_motion_jpeg(el_str file);

typedef struct {
    size_t directory; /* its offset */
    el_size size;
} el_tiff_page;

/* Finds the first `max` pages, of which there is at least one. A thumbnail is no page. */
bool el_tiff_pages(el_tiff_page *pages, size_t *count, size_t max, el_str file, el_error *err);

/* Cameras' raw files are TIFFs whose first picture is only a preview. */
bool el_is_raw_tiff(el_str file);

/* A field of one number in the directory at that offset, or 0. EXIF data is a TIFF too. */
uint64_t el_tiff_field(el_str file, size_t directory, unsigned tag);
size_t el_tiff_first_directory(el_str file);

#endif
