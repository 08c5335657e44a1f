#include "base/media/structure.h"

#include <string.h>

#include "base/media/format.h"
#include "base/memory.h"

static unsigned byte_at(el_str file, size_t at)
{
    return (unsigned)el_big_endian(file, at, 1);
}

static bool has_at(el_str file, size_t at, const char *text)
{
    return at <= file.size && el_str_starts((el_str){file.data + at, file.size - at}, text);
}

/* ---- PNG: a signature, and chunks of a size, a type, data and a checksum ---- */

enum { PNG_SIGNATURE_BYTES = 8, CHUNK_FRAME_BYTES = 12 };

/* The offset of the first whole chunk of that type, up to the end chunk, or 0. */
static size_t find_chunk(el_str file, const char *type)
{
    for (uint64_t at = PNG_SIGNATURE_BYTES, next; at < file.size; at = next) {
        next = at + CHUNK_FRAME_BYTES + el_big_endian(file, at, 4);
        if (next <= file.size && has_at(file, at + 4, type))
            return at;
        if (has_at(file, at + 4, "IEND"))
            break;
    }
    return 0;
}

size_t el_png_size(el_str file)
{
    const size_t end = find_chunk(file, "IEND");
    return end ? end + CHUNK_FRAME_BYTES : 0;
}

bool el_is_animated_png(el_str file)
{
    const size_t control = find_chunk(file, "acTL");
    return control && el_big_endian(file, control + 8, 4) > 1;
}

/* ---- GIF ---- */

static size_t palette_bytes(unsigned flags)
{
    return flags & 0x80 ? (size_t)3 << ((flags & 7) + 1) : 0;
}

bool el_check_gif(bool *is_animated, el_str file, el_error *err)
{
    enum { SCREEN_BYTES = 13, IMAGE = 0x2C, IMAGE_BYTES = 11, EXTENSION = 0x21 };
    size_t at = SCREEN_BYTES + palette_bytes(byte_at(file, 10)), images = 0;
    while (byte_at(file, at) == IMAGE || byte_at(file, at) == EXTENSION) {
        const bool is_image = byte_at(file, at) == IMAGE;
        images += is_image;
        at += is_image ? IMAGE_BYTES + palette_bytes(byte_at(file, at + 9)) : 2;
        while (byte_at(file, at)) /* blocks that start with their sizes, up to an empty one */
            at += 1 + byte_at(file, at);
        at++;
    }
    *is_animated = images > 1;
    if (at > file.size)
        return el_fail_media(err, "the GIF is truncated: it ends after %zu bytes", file.size);
    return images || el_fail_media(err, "the GIF is damaged: it has no picture");
}

/* ---- JPEG ---- */

enum { MAX_GAP_BYTES = 512 }; /* between frames, for padding or HTTP's headers */

typedef struct {
    size_t end;    /* 0 if it has none */
    uint64_t size; /* its height and width, as they are stored */
    bool lists_pictures;
} jpeg_outline;

static jpeg_outline outline_jpeg(el_str file, size_t at)
{
    enum { END = 0xD9, MULTI_PICTURE = 0xE2, APP1 = 0xE1 };
    jpeg_outline outline = {0};
    for (const char *next;
         at < file.size && (next = memchr(file.data + at, 0xFF, file.size - at));) {
        at = (size_t)(next - file.data) + 1;
        const unsigned marker = byte_at(file, at);
        if (marker == END) {
            outline.end = at + 1;
            break;
        }
        if (marker < 0xC0 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8))
            continue; /* these have no length */
        if (marker <= 0xC3)
            outline.size = el_big_endian(file, at + 4, 4);
        outline.lists_pictures |= (marker == MULTI_PICTURE && has_at(file, at + 3, "MPF")) ||
                                  (marker == APP1 && has_at(file, at + 3, "http://ns.adobe"));
        at += 1 + el_big_endian(file, at + 1, 2);
    }
    return outline;
}

/* The offset of a JPEG that starts soon after `at`, or SIZE_MAX. */
static size_t find_jpeg(el_str file, size_t at)
{
    const char *found =
        el_find(file.data + at, el_min(file.size - at, MAX_GAP_BYTES), "\xFF\xD8\xFF", 3);
    return found ? (size_t)(found - file.data) : SIZE_MAX;
}

bool el_is_motion_jpeg(el_str file)
{
    const size_t start = find_jpeg(file, 0);
    if (start == SIZE_MAX)
        return false;
    if (start)
        return el_str_starts(el_str_trim((el_str){file.data, start}), "--");
    const jpeg_outline first = outline_jpeg(file, 0);
    const size_t next = first.end && !first.lists_pictures ? find_jpeg(file, first.end) : SIZE_MAX;
    return next != SIZE_MAX && outline_jpeg(file, next).size == first.size;
}

/* ---- TIFF: a chain of directories of fields ---- */

enum { FIELD_BYTES = 12 };
enum { SUBFILE_TYPE = 254, WIDTH = 256, HEIGHT = 257, SUB_DIRECTORIES = 330, DNG_VERSION = 50706 };

static uint64_t tiff_number(el_str file, size_t at, size_t count)
{
    return el_str_starts(file, "II") ? el_little_endian(file, at, count)
                                     : el_big_endian(file, at, count);
}

size_t el_tiff_first_directory(el_str file)
{
    return tiff_number(file, 2, 2) == 42 ? tiff_number(file, 4, 4) : 0;
}

uint64_t el_tiff_field(el_str file, size_t directory, unsigned tag)
{
    enum { SHORT = 3 };
    const size_t count = directory ? tiff_number(file, directory, 2) : 0;
    for (size_t i = 0, at = directory + 2; i < count && at < file.size; i++, at += FIELD_BYTES)
        if (tiff_number(file, at, 2) == tag)
            return tiff_number(file, at + 8, tiff_number(file, at + 2, 2) == SHORT ? 2 : 4);
    return 0;
}

static bool is_thumbnail(el_str file, size_t directory)
{
    return el_tiff_field(file, directory, SUBFILE_TYPE) & 1;
}

bool el_is_raw_tiff(el_str file)
{
    const size_t first = el_tiff_first_directory(file);
    return has_at(file, 8, "CR\2") || el_tiff_field(file, first, DNG_VERSION) ||
           (is_thumbnail(file, first) && el_tiff_field(file, first, SUB_DIRECTORIES));
}

bool el_tiff_pages(el_tiff_page *pages, size_t *count, size_t max, el_str file, el_error *err)
{
    enum { MAX_DIRECTORIES = 1000 }; /* the chain may be a loop */
    size_t at = el_tiff_first_directory(file);
    *count = 0;
    for (size_t seen = 0; at && *count < max && seen < MAX_DIRECTORIES; seen++) {
        const size_t end = at + 2 + tiff_number(file, at, 2) * FIELD_BYTES;
        if (end > file.size)
            return el_fail_media(err, "the TIFF is truncated: it ends after %zu bytes", file.size);
        if (!is_thumbnail(file, at))
            pages[(*count)++] = (el_tiff_page){
                .directory = at,
                .size = {el_tiff_field(file, at, WIDTH), el_tiff_field(file, at, HEIGHT)}};
        at = tiff_number(file, end, 4);
    }
    return *count || el_fail_media(err, "the TIFF is damaged: it has no picture");
}
