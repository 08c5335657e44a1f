/* Detects the format of a photo or video from its magic bytes. */
#ifndef EL_FORMAT_H
#define EL_FORMAT_H

#include "base/error.h"
#include "base/utf8.h"

typedef enum {
    EL_PNG,
    EL_JPEG,
    EL_WEBP,
    EL_MP4,     /* and QuickTime */
    EL_MATROSKA /* and WebM */
} el_format;

static inline bool el_format_is_video(el_format format)
{
    return format >= EL_MP4;
}

/* Fails with ELIGO_ERR_MEDIA for any other format, naming it if it is a known one, and for a
 * truncated video. */
bool el_format_of(el_format *format, el_str file, el_error *err);

/* Reads `count` bytes at `at` as one number. Bytes past the end count as zero. */
uint64_t el_big_endian(el_str bytes, size_t at, size_t count);
uint64_t el_little_endian(el_str bytes, size_t at, size_t count);

#define el_fail_media(err, ...) el_fail(err, ELIGO_ERR_MEDIA, __VA_ARGS__)

#endif
