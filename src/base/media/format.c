#include "base/media/format.h"

#include <inttypes.h>
#include <string.h>

#include "base/media/structure.h"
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

const el_format_names *el_names_of(el_format format)
{
    static const el_format_names names[] = {
        [EL_PNG] = {"PNG", "image/png", "png", ""},
        [EL_JPEG] = {"JPEG", "image/jpeg", "jpg", ""},
        [EL_WEBP] = {"WebP", "image/webp", "webp", ""},
        [EL_HEIC] = {"HEIC", "image/heic", "heic", ""},
        [EL_AVIF] = {"AVIF", "image/avif", "avif", ""},
        [EL_GIF] = {"GIF", "image/gif", "gif", "gif"},
        [EL_BMP] = {"BMP", "image/bmp", "bmp", "bmp_pipe"},
        [EL_TIFF] = {"TIFF", "image/tiff", "tif", "tiff_pipe"},
        [EL_PDF] = {"PDF", "application/pdf", "pdf", ""},
        [EL_PAGED_TIFF] = {"TIFF", "image/tiff", "tif", "tiff_pipe"},
        [EL_MP4] = {"MP4", "video/mp4", "mp4", "mov"},
        [EL_MATROSKA] = {"MKV", "video/webm", "mkv", "matroska"},
        [EL_AVI] = {"AVI", "video/x-msvideo", "avi", "avi"},
        [EL_MPEG_TS] = {"MPEG-TS", "video/mp2t", "ts", "mpegts"},
        [EL_MJPEG] = {"MJPEG", "video/x-motion-jpeg", "mjpg", "mjpeg"},
        [EL_ANIMATED_GIF] = {"GIF", "image/gif", "gif", "gif"},
        [EL_ANIMATED_PNG] = {"PNG", "image/apng", "png", "apng"},
        [EL_ANIMATED_WEBP] = {"WebP", "image/webp", "webp", ""}};
    return &names[format];
}

bool el_is_named_as_medium(const char *path)
{
    el_str endings = el_str_of(
        ".3gp .apng .arw .avi .avif .bmp .cr2 .cr3 .dng .flv .gif .heic .heif .hif .jfif .jp2 "
        ".jpeg "
        ".jpg .jxl .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .nef .ogv .pdf .png .psd .svg "
        ".tif .tiff .webm .webp .wmv");
    const char *dot = strrchr(path, '.');
    while (dot && endings.size)
        if (el_str_equal_nocase(el_str_next(&endings, ' '), el_str_trim(el_str_of(dot))))
            return true;
    return false;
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

static bool refuse(el_str file, el_error *err)
{
    static const struct {
        char pattern[20], name[28];
        unsupported_kind kind;
    } known[] = {{"II+", "a BigTIFF image", PICTURE},
                 {"IIR", "a raw camera image", PICTURE},
                 {"FUJIFILM", "a raw camera image", PICTURE},
                 {"???\xBA", "an MPEG program stream", MOVIE},
                 {"8BPS", "a Photoshop document", PICTURE},
                 {"\xFF\x0A", "a JPEG XL image", PICTURE},
                 {"????JXL ", "a JPEG XL image", PICTURE},
                 {"????jP  ", "a JPEG 2000 image", PICTURE},
                 {"<svg", "an SVG drawing", PICTURE},
                 {"<?xml", "XML, such as an SVG drawing", PICTURE},
                 {"FLV\x01", "a Flash video", MOVIE},
                 {"\x30\x26\xB2\x75", "a Windows Media file", MOVIE},
                 {"OggS", "an Ogg file", MOVIE},
                 {"RIFF????WAVE", "WAV audio", SOUND},
                 {"ID3", "MP3 audio", SOUND},
                 {"\xFF\xFB", "MP3 audio", SOUND},
                 {"fLaC", "FLAC audio", SOUND},
                 {"#EXTM3U", "a playlist", OTHER},
                 {"ffconcat", "a playlist", OTHER},
                 {"<!DOCTYPE", "a web page", OTHER},
                 {"<!doctype", "a web page", OTHER},
                 {"<html", "a web page", OTHER},
                 {"version https://git", "a Git LFS pointer", OTHER}};
    for (size_t i = 0; i < EL_COUNT(known); i++)
        if (matches(file, known[i].pattern))
            return refuse_as(known[i].name, known[i].kind, err);
    return el_fail_media(
        err, "this is neither a photo, such as a JPEG, PNG or HEIC, nor a video, such as "
             "an MP4, nor a PDF");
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

/* A recorder that cannot seek leaves the size 0, or at its highest. */
static bool check_avi_size(el_str file, el_error *err)
{
    const uint64_t size = el_little_endian(file, 4, 4);
    return size == UINT32_MAX || is_inside(file, 8, size, err);
}

/* ---- Formats that share their first bytes ---- */

/* AVIF, HEIC and some raw photos use MP4's container (ISO BMFF). The brands in its first box, ftyp,
 * tell them apart. */
static bool find_brand(el_format *format, el_str file, el_error *err)
{
    const size_t end = el_min(el_min(el_big_endian(file, 0, 4), file.size), 256);
    const bool is_sequence = matches(file, "????ftypavis") || matches(file, "????ftypmsf1") ||
                             matches(file, "????ftyphevc");
    for (size_t at = 8; matches(file, "????ftyp") && !is_sequence && at + 4 <= end; at += 4) {
        const el_str brand = {file.data + at, 4};
        if (matches(brand, "crx "))
            return refuse_as("a raw camera image", PICTURE, err);
        if (matches(brand, "avif"))
            *format = EL_AVIF;
        else if (*format == EL_MP4 && (matches(brand, "hei") || matches(brand, "mif1")))
            *format = EL_HEIC;
    }
    return *format != EL_MP4 || check_mp4_boxes(file, err);
}

static bool judge_tiff(el_format *format, el_str file, el_error *err)
{
    el_tiff_page pages[2];
    size_t count;
    if (el_is_raw_tiff(file))
        return refuse_as("a raw camera image", PICTURE, err);
    const bool ok = el_tiff_pages(pages, &count, EL_COUNT(pages), file, err);
    *format = count > 1 ? EL_PAGED_TIFF : EL_TIFF;
    return ok;
}

/* Packets of 188 bytes start with 0x47. Camcorders put four more bytes before each. */
static bool is_transport_stream(el_str file)
{
    enum { PACKET_BYTES = 188, CHECKED_PACKETS = 4 };
    for (size_t extra = 0; extra <= 4; extra += 4) {
        size_t found = 0;
        while (found < CHECKED_PACKETS &&
               el_big_endian(file, extra + found * (PACKET_BYTES + extra), 1) == 0x47)
            found++;
        if (found == CHECKED_PACKETS && memchr(file.data, 0, 3 * PACKET_BYTES))
            return true;
    }
    return false;
}

/* Text may start with "BM" too, so the size of the second header must be one of its versions'. */
static bool is_bitmap(el_str file)
{
    const uint64_t size = el_little_endian(file, 14, 4);
    return matches(file, "BM") && file.size >= 26 && size >= 12 && size <= 124 && size % 4 == 0;
}

static bool look_closer(el_format *format, el_str file, el_error *err)
{
    bool is_animated = false, ok = true;
    switch (*format) {
    case EL_PNG:
        *format = el_is_animated_png(file) ? EL_ANIMATED_PNG : EL_PNG;
        return *format == EL_PNG || el_png_size(file) ||
               el_fail_media(err, "the PNG is truncated: it ends after %zu bytes", file.size);
    case EL_JPEG:
        *format = el_is_motion_jpeg(file) ? EL_MJPEG : EL_JPEG;
        return true;
    case EL_WEBP:
        is_animated = matches(file, "RIFF????WEBPVP8X") && el_big_endian(file, 20, 1) & 2;
        *format = is_animated ? EL_ANIMATED_WEBP : EL_WEBP;
        return true;
    case EL_GIF:
        ok = el_check_gif(&is_animated, file, err);
        *format = is_animated ? EL_ANIMATED_GIF : EL_GIF;
        return ok;
    case EL_TIFF:
        return judge_tiff(format, file, err);
    case EL_MP4:
        return find_brand(format, file, err);
    case EL_MATROSKA:
        return check_matroska_elements(file, err);
    case EL_AVI:
        return check_avi_size(file, err);
    default:
        return true;
    }
}

bool el_format_of(el_format *format, el_str file, el_error *err)
{
    static const struct {
        char pattern[16];
        el_format format;
    } formats[] = {{"\x89PNG", EL_PNG},       {"\xFF\xD8", EL_JPEG},
                   {"RIFF????WEBP", EL_WEBP}, {"\x1A\x45\xDF\xA3", EL_MATROSKA},
                   {"GIF87a", EL_GIF},        {"GIF89a", EL_GIF},
                   {"II*", EL_TIFF},          {"MM?*", EL_TIFF},
                   {"%PDF-", EL_PDF},         {"RIFF????AVI ", EL_AVI},
                   {"????ftyp", EL_MP4},      {"????moov", EL_MP4},
                   {"????mdat", EL_MP4},      {"????wide", EL_MP4},
                   {"????free", EL_MP4}};
    if (!file.size)
        return el_fail_media(err, "the file is empty");
    for (size_t i = 0; i < EL_COUNT(formats); i++) {
        *format = formats[i].format;
        if (matches(file, formats[i].pattern))
            return look_closer(format, file, err);
    }
    if (is_bitmap(file))
        *format = EL_BMP;
    else if (is_transport_stream(file))
        *format = EL_MPEG_TS;
    else if (el_is_motion_jpeg(file))
        *format = EL_MJPEG;
    else
        return refuse(file, err);
    return true;
}
