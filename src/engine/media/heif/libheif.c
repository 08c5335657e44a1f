/* HEIC and AVIF, through libheif. It applies the container's own rotation, mirror and crop, which
 * overrule any in the EXIF data, so its pictures are upright. */
#include <libheif/heif.h>

#include "base/memory.h"
#include "engine/media/photo.h"

typedef struct {
    el_format format;
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_image *image;
    el_size size;
    el_error *err;
} reader;

static bool check(const reader *r, struct heif_error error)
{
    const char *name = el_names_of(r->format)->name;
    if (error.subcode == heif_suberror_Unsupported_codec)
        return el_fail(
            r->err, ELIGO_ERR_UNSUPPORTED,
            "this system's libheif has no decoder for this %s; install its plug-in, such "
            "as libheif-plugin-libde265 or libheif-plugin-dav1d",
            name);
    return error.code == heif_error_Ok ||
           el_fail_media(r->err, "the %s cannot be read: %s", name, error.message);
}

static bool open_primary(reader *r, el_str file)
{
    enum { MAX_SIDE = 32768 };
    /* It is never undone: that would unload the plug-ins under the host's own use of them. */
    heif_init(NULL);
    r->context = heif_context_alloc();
    if (!r->context)
        return el_fail_memory(r->err);
    heif_context_set_maximum_image_size_limit(r->context, MAX_SIDE);
    if (!check(r, heif_context_read_from_memory_without_copy(r->context, file.data, file.size,
                                                             NULL)) ||
        !check(r, heif_context_get_primary_image_handle(r->context, &r->handle)))
        return false;
    r->size = (el_size){(unsigned)heif_image_handle_get_width(r->handle),
                        (unsigned)heif_image_handle_get_height(r->handle)};
    /* What is decoded is the picture before its crop. */
    const el_size stored = {(unsigned)heif_image_handle_get_ispe_width(r->handle),
                            (unsigned)heif_image_handle_get_ispe_height(r->handle)};
    return el_check_size(r->size, EL_MAX_HELD_PIXELS, r->err) &&
           el_check_size(stored, EL_MAX_HELD_PIXELS, r->err);
}

static void close_reader(reader *r)
{
    if (r->image)
        heif_image_release(r->image);
    if (r->handle)
        heif_image_handle_release(r->handle);
    if (r->context)
        heif_context_free(r->context);
}

bool el_heif_header(el_raster *raster, el_format format, el_str file, el_error *err)
{
    reader r = {.format = format, .err = err};
    const bool ok = open_primary(&r, file);
    *raster = (el_raster){.size = r.size};
    close_reader(&r);
    return ok;
}

static el_transfer transfer_of(const reader *r)
{
    struct heif_color_profile_nclx *profile = NULL;
    el_transfer transfer = EL_SDR;
    heif_image_handle_get_nclx_color_profile(r->handle, &profile);
    if (!profile)
        return transfer;
    if (profile->transfer_characteristics == heif_transfer_characteristic_ITU_R_BT_2100_0_HLG)
        transfer = EL_HLG;
    else if (profile->transfer_characteristics == heif_transfer_characteristic_ITU_R_BT_2100_0_PQ)
        transfer = EL_PQ;
    heif_nclx_color_profile_free(profile);
    return heif_image_handle_get_luma_bits_per_pixel(r->handle) > 8 ? transfer : EL_SDR;
}

static bool decode(reader *r, enum heif_chroma layout)
{
    struct heif_decoding_options *options = heif_decoding_options_alloc();
    if (!options)
        return el_fail_memory(r->err);
    options->convert_hdr_to_8bit = layout != heif_chroma_interleaved_RRGGBB_BE;
    const bool ok =
        check(r, heif_decode_image(r->handle, &r->image, heif_colorspace_RGB, layout, options));
    heif_decoding_options_free(options);
    if (!ok)
        return false;
    const int width = heif_image_get_width(r->image, heif_channel_interleaved),
              height = heif_image_get_height(r->image, heif_channel_interleaved);
    return ((size_t)width == r->size.width && (size_t)height == r->size.height &&
            heif_image_get_chroma_format(r->image) == layout) ||
           el_fail_media(r->err,
                         "the %s is damaged: its picture is not the one that its header gives",
                         el_names_of(r->format)->name);
}

/* Moves each sample's `bits` to the top of its two bytes. */
static void widen(uint8_t *samples, size_t count, int bits)
{
    for (uint8_t *s = samples; bits > 8 && bits < 16 && s < samples + 2 * count; s += 2) {
        const unsigned value = (unsigned)(s[0] << 8 | s[1]) << (16 - bits);
        s[0] = (uint8_t)(value >> 8);
        s[1] = (uint8_t)value;
    }
}

static void undo_premultiplying(uint8_t *pixels, size_t count)
{
    for (uint8_t *p = pixels; p < pixels + 4 * count; p += 4)
        for (size_t c = 0; p[3] && c < 3; c++)
            p[c] = (uint8_t)el_min(p[c] * 255u / p[3], 255);
}

static bool send_rows(el_sink *to, const reader *r, const el_tone_map *tones, bool has_alpha)
{
    int stride;
    uint8_t *row = heif_image_get_plane(r->image, heif_channel_interleaved, &stride);
    const int bits = heif_image_get_bits_per_pixel_range(r->image, heif_channel_interleaved);
    const size_t width = r->size.width;
    for (size_t y = 0; y < r->size.height; y++, row += stride) {
        if (tones) {
            widen(row, 3 * width, bits);
            el_tone_map_apply(tones, row, width);
        }
        if (has_alpha && heif_image_handle_is_premultiplied_alpha(r->handle))
            undo_premultiplying(row, width);
        if (!el_sink_row(to, row, width, has_alpha, r->err))
            return false;
    }
    return true;
}

static bool read_pixels(el_sink *to, reader *r)
{
    const bool has_alpha = heif_image_handle_has_alpha_channel(r->handle);
    const el_transfer transfer = has_alpha ? EL_SDR : transfer_of(r);
    if (transfer == EL_SDR)
        return decode(r, has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB) &&
               send_rows(to, r, NULL, has_alpha);
    el_tone_map *tones = el_tone_map_new(transfer);
    const bool ok = (tones || el_fail_memory(r->err)) &&
                    decode(r, heif_chroma_interleaved_RRGGBB_BE) && send_rows(to, r, tones, false);
    free(tones);
    return ok;
}

bool el_heif_read(el_sink *to, el_format format, el_str file, el_error *err)
{
    reader r = {.format = format, .err = err};
    const bool ok = open_primary(&r, file) && read_pixels(to, &r);
    close_reader(&r);
    return ok;
}
