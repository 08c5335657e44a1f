/* GIF, BMP and TIFF. ffmpeg turns each into a PNG of the same depth and channels, so their pixels
 * are those that such a PNG gives. */
#include <stdlib.h>

#include "base/media/ffmpeg.h"
#include "base/media/structure.h"
#include "engine/media/photo.h"

enum { SECONDS = 60, MAX_PNG_BYTES = 1 << 30 };

static el_size bitmap_size(el_str file)
{
    enum { OLDEST_HEADER_BYTES = 12 };
    if (el_little_endian(file, 14, 4) == OLDEST_HEADER_BYTES)
        return (el_size){el_little_endian(file, 18, 2), el_little_endian(file, 20, 2)};
    /* A negative height says that the top row is first. */
    return (el_size){el_little_endian(file, 18, 4),
                     (size_t)llabs((int32_t)el_little_endian(file, 22, 4))};
}

bool el_transcoded_header(el_raster *raster, el_format format, el_str file, el_error *err)
{
    el_tiff_page page;
    size_t count;
    *raster = (el_raster){0};
    if (format == EL_GIF)
        raster->size = (el_size){el_little_endian(file, 6, 2), el_little_endian(file, 8, 2)};
    else if (format == EL_BMP)
        raster->size = bitmap_size(file);
    else if (el_tiff_pages(&page, &count, 1, file, err))
        *raster = (el_raster){page.size, el_tiff_orientation(file, page.directory)};
    else
        return false;
    return el_check_size(raster->size, EL_MAX_FRAME_PIXELS, err);
}

static bool transcode(el_buffer *png, el_format format, el_str file, el_stop stop, el_error *err)
{
    const char *const words[] = {"ffmpeg",
                                 "-v",
                                 "error",
                                 "-nostdin",
                                 "-noautorotate",
                                 EL_FFMPEG_BOUNDS,
                                 EL_FFMPEG_FILE(format),
                                 "-frames:v",
                                 "1",
                                 "-c:v",
                                 "png",
                                 "-compression_level",
                                 "0",
                                 "-f",
                                 "image2pipe",
                                 "pipe:1",
                                 NULL};
    el_arena arena = {0};
    el_file *input = NULL;
    const char *subject = el_arena_format(&arena, "the %s", el_names_of(format)->name);
    const bool ok = (subject || el_fail_memory(err)) && el_file_of_bytes(&input, file, err) &&
                    el_capture_output(png,
                                      &(el_capture){.words = words,
                                                    .input = input,
                                                    .stop = stop,
                                                    .seconds = SECONDS,
                                                    .max_bytes = MAX_PNG_BYTES,
                                                    .subject = subject,
                                                    .is_strict = true},
                                      err);
    el_file_close(input);
    el_arena_free(&arena);
    return ok;
}

bool el_transcoded_read(el_sink *to, el_format format, el_str file, el_error *err)
{
    el_buffer png = {0};
    el_raster stated, found;
    bool ok = el_transcoded_header(&stated, format, file, err) &&
              transcode(&png, format, file, to->stop, err);
    if (ok && (!el_png_header(&found, el_buffer_str(&png), err) ||
               found.size.width != stated.size.width || found.size.height != stated.size.height))
        ok = el_fail_media(err,
                           "the %s is damaged: its picture is not the one that its header gives",
                           el_names_of(format)->name);
    ok = ok && el_png_read(to, el_buffer_str(&png), err);
    el_buffer_free(&png);
    return ok;
}

/* ffmpeg reads a TIFF's first directory, so it gets a copy in which that is this one. */
bool el_tiff_page_read(el_sink *to, el_str file, size_t directory, el_error *err)
{
    char *copy = el_copy(file);
    if (!copy)
        return el_fail_memory(err);
    for (size_t i = 0; i < 4; i++)
        copy[*copy == 'I' ? 4 + i : 7 - i] = (char)(directory >> 8 * i);
    const bool ok = el_transcoded_read(to, EL_TIFF, (el_str){copy, file.size}, err);
    free(copy);
    return ok;
}
