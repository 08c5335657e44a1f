/* PNG, through libpng. */
#include <png.h>
#include <string.h>

#include "engine/media/photo.h"

enum { SIGNATURE_BYTES = 8, CHUNK_FRAME_BYTES = 12, HEADER_BYTES = 13 };

/* Walking the chunks finds a missing end at once, and EXIF data on either side of the pixels. */
bool el_png_header(el_raster *raster, el_str file, el_error *err)
{
    *raster = (el_raster){0};
    for (size_t at = SIGNATURE_BYTES; at + CHUNK_FRAME_BYTES <= file.size;) {
        const el_str type = {file.data + at + 4, 4};
        const el_str body = {file.data + at + 8, el_big_endian(file, at, 4)};
        if (body.size > file.size - at - CHUNK_FRAME_BYTES)
            break;
        if (at == SIGNATURE_BYTES) {
            if (!el_str_is(type, "IHDR") || body.size != HEADER_BYTES)
                return el_fail_media(err, "the PNG is damaged: it has no header");
            const bool interlaced = body.data[HEADER_BYTES - 1];
            raster->size = (el_size){el_big_endian(body, 0, 4), el_big_endian(body, 4, 4)};
            if (!el_check_size(raster->size, interlaced ? EL_MAX_HELD_PIXELS : EL_MAX_PIXELS, err))
                return false;
        }
        if (el_str_is(type, "eXIf"))
            raster->orientation = el_exif_orientation(body);
        if (el_str_is(type, "IEND"))
            return true;
        at += CHUNK_FRAME_BYTES + body.size;
    }
    return el_fail_media(err, "the PNG is truncated: it ends after %zu bytes", file.size);
}

typedef struct {
    el_str unread;
    uint8_t *rows;
    bool out_of_memory;
    el_error *err;
} reader;

static void read_bytes(png_structp png, png_bytep out, size_t size)
{
    reader *r = png_get_io_ptr(png);
    if (size > r->unread.size)
        png_error(png, "it ends too soon");
    memcpy(out, r->unread.data, size);
    r->unread = (el_str){r->unread.data + size, r->unread.size - size};
}

static void give_up(png_structp png, png_const_charp message)
{
    const reader *r = png_get_error_ptr(png);
    if (r->out_of_memory)
        (void)el_fail_memory(r->err);
    else
        (void)el_fail_media(r->err, "the PNG is damaged: %s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static png_voidp allocate(png_structp png, png_alloc_size_t size)
{
    void *memory = malloc(size);
    ((reader *)png_get_mem_ptr(png))->out_of_memory |= !memory;
    return memory;
}

static bool read_rows(png_structp png, png_infop info, reader *r, el_sink *to)
{
    png_set_read_fn(png, r, read_bytes);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but tRNS */
    png_read_info(png, info);
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    const size_t height = png_get_image_height(png, info), stride = png_get_rowbytes(png, info);
    r->rows = el_new(passes > 1 ? height : 1, stride);
    if (!r->rows)
        return el_fail_memory(r->err);
    for (int pass = 1; pass <= passes; pass++) {
        for (size_t y = 0; y < height; y++) {
            uint8_t *row = r->rows + (passes > 1 ? y * stride : 0);
            if (el_stopped(to->stop))
                return el_fail_stopped(r->err);
            png_read_row(png, row, NULL);
            if (pass == passes && !el_sink_row(to, row, png_get_image_width(png, info),
                                               png_get_channels(png, info) == 4, r->err))
                return false;
        }
    }
    return true;
}

static bool try_to_read(png_structp png, png_infop info, reader *r, el_sink *to)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    return read_rows(png, info, r, to);
}

bool el_png_read(el_sink *to, el_str file, el_error *err)
{
    reader r = {.unread = file, .err = err};
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &r, give_up, ignore_warning,
                                               &r, allocate, NULL);
    png_infop info = png_create_info_struct(png);
    const bool ok = info ? try_to_read(png, info, &r, to) : el_fail_memory(err);
    png_destroy_read_struct(&png, &info, NULL);
    free(r.rows);
    return ok;
}

bool el_png_write(el_buffer *out, const uint8_t *rgb, el_size size, el_error *err)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)size.width,
                       .height = (png_uint_32)size.height,
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    if (!el_reserve(&out->data, &out->capacity, bytes + 1, 1) ||
        !png_image_write_to_memory(&image, out->data, &bytes, 0, rgb, 0, NULL))
        return el_fail_memory(err);
    out->size = bytes;
    out->data[bytes] = 0;
    return true;
}
