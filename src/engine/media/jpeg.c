/* JPEG, through libjpeg-turbo with its default arithmetic, which is Pillow's. */
#include <setjmp.h>
#include <stdio.h>

/* They need stdio.h first, and are in order. */
#include <jpeglib.h>

#include <jerror.h>

#include "engine/media/photo.h"

enum { MAX_SCANS = 200 }; /* encoders write about ten, and each takes a pass over the picture */

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    bool in_pixels, ran_out;
    el_str file;
    el_raster raster;
    el_resizer *to; /* NULL to read the header alone */
    el_stop stop;
    el_error *err;
} reader;

static void give_up(j_common_ptr jpeg)
{
    reader *r = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    r->errors.format_message(jpeg, message);
    if (r->errors.msg_code == JERR_OUT_OF_MEMORY)
        (void)el_fail_memory(r->err);
    else if (r->ran_out)
        (void)el_fail_media(r->err, "the JPEG is truncated: it ends after %zu bytes", r->file.size);
    else
        (void)el_fail_media(r->err, "the JPEG cannot be read: %s", message);
    longjmp(r->escape, 1);
}

/* Where data is missing, libjpeg warns and paints grey. Its other warnings are about quirks that
 * every viewer takes. So is a file that lacks only its end marker, if that can be told: in a plain
 * one, missing data brings a second warning. */
static void judge_warning(j_common_ptr jpeg, int level)
{
    reader *r = jpeg->client_data;
    const int code = r->errors.msg_code;
    (void)level;
    r->ran_out |= code == JWRN_JPEG_EOF;
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC ||
        (code == JWRN_JPEG_EOF && (!r->in_pixels || r->jpeg.arith_code)))
        give_up(jpeg);
}

static void check_progress(j_common_ptr jpeg)
{
    reader *r = jpeg->client_data;
    if (r->jpeg.input_scan_number > MAX_SCANS)
        (void)el_fail_over(r->err, ELIGO_ERR_MEDIA, MAX_SCANS, "the JPEG has more than %d scans",
                           MAX_SCANS);
    else if (el_stopped(r->stop))
        (void)el_fail_stopped(r->err);
    else
        return;
    longjmp(r->escape, 1);
}

static bool read_header(reader *r)
{
    j_decompress_ptr jpeg = &r->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, (const unsigned char *)r->file.data, (unsigned long)r->file.size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, r->to ? 0 : 0xFFFF);
    jpeg_read_header(jpeg, TRUE);
    r->raster.size = (el_size){jpeg->image_width, jpeg->image_height};
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
        const el_str content = {(const char *)marker->data, marker->data_length};
        if (el_str_starts(content, "Exif")) {
            r->raster.orientation = el_exif_orientation(content);
            break;
        }
    }
    return el_check_size(
        r->raster.size, jpeg_has_multiple_scans(jpeg) ? EL_MAX_HELD_PIXELS : EL_MAX_PIXELS, r->err);
}

/* In place. Like browsers, this takes the CMYK values to be stored inverted. */
static void cmyk_to_rgb(uint8_t *pixels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned light = pixels[4 * i + 3];
        for (size_t c = 0; c < 3; c++)
            pixels[3 * i + c] = (uint8_t)((pixels[4 * i + c] * light + 127) / 255);
    }
}

static void read_rows(reader *r)
{
    j_decompress_ptr jpeg = &r->jpeg;
    const bool cmyk = jpeg->num_components == 4;
    jpeg->out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
    jpeg->progress = &r->progress;
    jpeg_start_decompress(jpeg); /* which reads all the scans, if there are several */
    r->in_pixels = true;
    JSAMPARRAY row =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    while (jpeg->output_scanline < jpeg->output_height) {
        jpeg_read_scanlines(jpeg, row, 1);
        if (cmyk)
            cmyk_to_rgb(*row, jpeg->output_width);
        el_resizer_add(r->to, *row);
    }
}

static bool try_to_read(reader *r)
{
    if (setjmp(r->escape))
        return false;
    if (!read_header(r))
        return false;
    if (r->to)
        read_rows(r);
    return true;
}

static bool read_file(reader *r)
{
    r->jpeg.client_data = r;
    r->jpeg.err = jpeg_std_error(&r->errors);
    r->errors.error_exit = give_up;
    r->errors.emit_message = judge_warning;
    r->progress.progress_monitor = check_progress;
    const bool ok = try_to_read(r);
    jpeg_destroy_decompress(&r->jpeg);
    return ok;
}

bool el_jpeg_header(el_raster *raster, el_str file, el_error *err)
{
    reader r = {.file = file, .err = err};
    const bool ok = read_file(&r);
    *raster = r.raster;
    return ok;
}

bool el_jpeg_read(el_sink *to, el_str file, el_error *err)
{
    return read_file(&(reader){.file = file, .to = to->resizer, .stop = to->stop, .err = err});
}
