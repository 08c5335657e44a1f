#include "base/media/format.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

uint64_t el_big_endian(el_str bytes, size_t at, size_t count)
{
    uint64_t value = 0;
    for (size_t i = at; i < at + count; i++)
        value = value << 8 | (i < bytes.size ? (uint8_t)bytes.data[i] : 0);
    return value;
}

uint64_t el_little_endian(el_str bytes, size_t at, size_t count)
{
    uint64_t value = 0;
    while (count--)
        value = value << 8 | el_big_endian(bytes, at + count, 1);
    return value;
}

/* In a pattern, '?' stands for any byte. */
static bool matches(el_str file, const char *pattern)
{
    for (size_t i = 0; pattern[i]; i++)
        if (i == file.size || (pattern[i] != '?' && pattern[i] != file.data[i]))
            return false;
    return true;
}

/* ---- Formats that are refused ---- */

typedef enum { PICTURE, MOVIE, SOUND, OTHER } unsupported_kind;

static bool refuse_as(const char *name, unsupported_kind kind, el_error *err)
{
    if (kind == SOUND)
        return el_fail_media(err, "this is %s, which has no picture", name);
    const char *advice = "give the photo or the video itself";
    if (kind == PICTURE)
        advice = "convert it to PNG, JPEG or WebP";
    else if (kind == MOVIE)
        advice = "convert it to MP4, WebM, MOV or MKV";
    return el_fail_media(err, "this is %s, which is not supported; %s", name, advice);
}

/* AVIF, HEIC and some raw photos use MP4's container (ISO BMFF). The brands in its first box, ftyp,
 * tell them apart. NULL if the file is no such photo. */
static const char *photo_brand(el_str file)
{
    const size_t end = el_min(el_min(el_big_endian(file, 0, 4), file.size), 256);
    const char *name = NULL;
    for (size_t at = 8; matches(file, "????ftyp") && at + 4 <= end; at += 4) {
        const el_str brand = {file.data + at, 4};
        if (matches(brand, "avif") || matches(brand, "avis"))
            return "an AVIF image";
        if (matches(brand, "hei") || matches(brand, "mif1") || matches(brand, "msf1"))
            name = "a HEIC image";
        if (matches(brand, "crx "))
            name = "a raw camera image";
    }
    return name;
}

static bool refuse(el_str file, el_error *err)
{
    static const struct {
        char pattern[20], name[28];
        unsupported_kind kind;
    } known[] = {{"GIF8", "a GIF image", PICTURE},
                 {"%PDF", "a PDF document", PICTURE},
                 {"II*", "a TIFF or raw camera image", PICTURE},
                 {"MM?*", "a TIFF or raw camera image", PICTURE},
                 {"BM", "a BMP image", PICTURE},
                 {"8BPS", "a Photoshop document", PICTURE},
                 {"\xFF\x0A", "a JPEG XL image", PICTURE},
                 {"????JXL ", "a JPEG XL image", PICTURE},
                 {"????jP  ", "a JPEG 2000 image", PICTURE},
                 {"<svg", "an SVG drawing", PICTURE},
                 {"<?xml", "XML, such as an SVG drawing", PICTURE},
                 {"RIFF????AVI ", "an AVI video", MOVIE},
                 {"FLV\x01", "a Flash video", MOVIE},
                 {"\x30\x26\xB2\x75", "a Windows Media file", MOVIE},
                 {"OggS", "an Ogg file", MOVIE},
                 {"G@", "an MPEG transport stream", MOVIE},
                 {"RIFF????WAVE", "WAV audio", SOUND},
                 {"ID3", "MP3 audio", SOUND},
                 {"\xFF\xFB", "MP3 audio", SOUND},
                 {"fLaC", "FLAC audio", SOUND},
                 {"#EXTM3U", "a playlist", OTHER},
                 {"ffconcat", "a playlist", OTHER},
                 {"<!DOCTYPE", "a web page", OTHER},
                 {"<!doctype", "a web page", OTHER},
                 {"version https://git", "a Git LFS pointer", OTHER}};
    for (size_t i = 0; i < EL_COUNT(known); i++)
        if (matches(file, known[i].pattern))
            return refuse_as(known[i].name, known[i].kind, err);
    return el_fail_media(err, "this is neither a PNG, JPEG or WebP image nor an MP4, WebM, MOV or "
                              "MKV video");
}

/* ---- Truncated videos, which decoders would accept silently ---- */

static bool is_inside(el_str file, uint64_t start, uint64_t size, el_error *err)
{
    return (start <= file.size && size <= file.size - start) ||
           el_fail_media(err,
                         "the video is truncated: it has %zu bytes, and its header promises more",
                         file.size);
}

static bool check_mp4_boxes(el_str file, el_error *err)
{
    bool indexed = false;
    for (uint64_t at = 0, size; at + 8 <= file.size; at += size) {
        const el_str box = {file.data + at, file.size - at};
        const bool needed =
            matches(box, "????moov") || matches(box, "????mdat") || matches(box, "????moof");
        indexed |= matches(box, "????moov");
        size = el_big_endian(box, 0, 4) == 1 ? el_big_endian(box, 8, 8) : el_big_endian(box, 0, 4);
        if (needed && !is_inside(file, at, size, err))
            return false;
        if (size < 8 || size > box.size) /* it runs to the end, or is a camera's own trailer */
            break;
    }
    return indexed || el_fail_media(err, "the video is truncated, or its recording did not end: it "
                                         "has no index (moov box)");
}

/* A Matroska file is two EBML elements, a header and a segment. Each has a 4-byte id and then its
 * size, as a variable-length integer. */
static bool check_matroska_elements(el_str file, el_error *err)
{
    uint64_t at = 0;
    for (int element = 0; element < 2; element++) {
        const unsigned first = (unsigned)el_big_endian(file, at + 4, 1);
        const size_t length = (size_t)__builtin_clz(first | 1) - 23;
        const uint64_t unknown = (UINT64_C(1) << 7 * length) - 1;
        const uint64_t size = el_big_endian(file, at + 4, length) & unknown;
        at += 4 + length;
        if (size == unknown) /* it was recorded live */
            return true;
        if (!is_inside(file, at, size, err))
            return false;
        at += size;
    }
    return true;
}

bool el_format_of(el_format *format, el_str file, el_error *err)
{
    static const struct {
        char pattern[16];
        el_format format;
    } formats[] = {{"\x89PNG", EL_PNG},       {"\xFF\xD8", EL_JPEG},
                   {"RIFF????WEBP", EL_WEBP}, {"\x1A\x45\xDF\xA3", EL_MATROSKA},
                   {"????ftyp", EL_MP4},      {"????moov", EL_MP4},
                   {"????mdat", EL_MP4},      {"????wide", EL_MP4},
                   {"????free", EL_MP4}};
    if (!file.size)
        return el_fail_media(err, "the file is empty");
    if (photo_brand(file))
        return refuse_as(photo_brand(file), PICTURE, err);
    for (size_t i = 0; i < EL_COUNT(formats); i++) {
        *format = formats[i].format;
        if (!matches(file, formats[i].pattern))
            continue;
        if (*format == EL_MP4)
            return check_mp4_boxes(file, err);
        if (*format == EL_MATROSKA)
            return check_matroska_elements(file, err);
        return true;
    }
    return refuse(file, err);
}
