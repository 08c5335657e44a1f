/* A photo, a document or a video, whose header has been checked. It never changes, so threads may
 * share it. */
#ifndef EL_MEDIUM_H
#define EL_MEDIUM_H

#include <stdatomic.h>

#include "base/file.h"
#include "base/media/digest.h"
#include "base/media/format.h"
#include "base/media/structure.h"
#include "base/media/video_stream.h"
#include "engine/media/geometry.h"

enum { EL_MAX_MEDIUM_BYTES = 1 << 30 }; /* of one that is held in memory */

typedef enum { EL_PHOTO_FILE, EL_PIXELS, EL_DOCUMENT, EL_VIDEO_FILE, EL_FRAME_LIST } el_medium_kind;

typedef struct eligo_medium {
    atomic_size_t references;
    el_medium_kind kind;
    char *name; /* the file's, for messages, or NULL */

    el_format format; /* of a file */
    el_str bytes;     /* a file's, or RGB pixels */
    char *memory;     /* holds them, unless a video lies in `file` */
    el_file *file;
    struct eligo_medium *whole; /* holds them instead, for a page of a TIFF or a part of a video */
    size_t directory;           /* of that page */
    el_video_part part;

    /* Of a photo file or pixels */
    el_raster raster;
    el_digest digest; /* a document has one too */

    /* Of a list of frames, which are images of one upright size */
    struct eligo_medium **frames;
    size_t frame_count;
    double rate; /* frames a second, or 0 for the model's own */
} el_medium;

static inline bool el_medium_is_video(const el_medium *medium)
{
    return medium->kind >= EL_VIDEO_FILE;
}

/* Each constructor returns one reference. These two take ownership of `memory`, which came from
 * el_new(), even on failure. */
bool el_medium_of_file_bytes(el_medium **medium, char *memory, size_t size, el_error *err);
bool el_medium_of_pixels(el_medium **medium, char *memory, el_size size, el_error *err);
/* "-" is standard input. Messages start with the name. */
bool el_medium_of_path(el_medium **medium, const char *path, el_error *err);
bool el_medium_of_tiff_page(el_medium **medium, el_medium *tiff, const el_tiff_page *page,
                            el_error *err);
/* `video` is a file, or a part of one, from whose start `part` then counts. */
bool el_medium_of_part(el_medium **medium, el_medium *video, el_video_part part, el_error *err);
bool el_medium_of_frames(el_medium **medium, el_medium *const *frames, size_t count, double rate,
                         el_error *err);

el_medium *el_medium_hold(el_medium *medium);
void el_medium_release(el_medium *medium);

static inline el_size el_upright_size(const el_medium *image)
{
    return el_oriented(image->raster.size, image->raster.orientation);
}

/* Writes an image as upright RGB pixels, at the final size. */
bool el_medium_decode_and_resize(uint8_t *out, const el_medium *image, const el_resizing *resizing,
                                 el_stop stop, el_error *err);

#endif
