/* Detects the format of a photo or video from its magic bytes. */
#ifndef EL_FORMAT_H
#define EL_FORMAT_H

#include "base/error.h"
#include "base/utf8.h"

typedef enum {
    /* Photos */
    EL_PNG,
    EL_JPEG,
    EL_WEBP,
    EL_HEIC,
    EL_AVIF,
    EL_GIF,
    EL_BMP,
    EL_TIFF,
    /* Documents, whose pages are photos */
    EL_PDF,
    EL_PAGED_TIFF,
    /* Videos */
    EL_MP4,      /* and QuickTime, and animated AVIF */
    EL_MATROSKA, /* and WebM */
    EL_AVI,
    EL_MPEG_TS,
    EL_MJPEG,
    EL_ANIMATED_GIF,
    EL_ANIMATED_PNG,
    EL_ANIMATED_WEBP
} el_format;

static inline bool el_format_is_video(el_format format)
{
    return format >= EL_MP4;
}

static inline bool el_format_is_document(el_format format)
{
    return format == EL_PDF || format == EL_PAGED_TIFF;
}

typedef struct {
    char name[8];        /* for people */
    char media_type[20]; /* for a data URL */
    char ending[5];
    char demuxer[12]; /* FFmpeg's, or "" if that does not read it */
} el_format_names;

const el_format_names *el_names_of(el_format format);

/* Whether a path's ending promises a photo, a video or a PDF, of a format that is read or not. */
bool el_is_named_as_medium(const char *path);

/* Fails with ELIGO_ERR_MEDIA for any other format, naming it if it is a known one, and for a
 * truncated video. */
bool el_format_of(el_format *format, el_str file, el_error *err);

/* Reads `count` bytes at `at` as one number. Bytes past the end count as zero. */
uint64_t el_big_endian(el_str bytes, size_t at, size_t count);
uint64_t el_little_endian(el_str bytes, size_t at, size_t count);

#define el_fail_media(err, ...) el_fail(err, ELIGO_ERR_MEDIA, __VA_ARGS__)

#endif
