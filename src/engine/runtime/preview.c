/* A small picture of a medium, for people. It is decoded as for a model, so it shows what that
 * sees.
 */
#include <webp/encode.h>

#include "base/system.h"
#include "engine/media/image_list.h"
#include "engine/runtime/error.h"

enum { MIN_PIXELS = 1024, MAX_PIXELS = 1 << 20, FRAMES = 3, QUALITY = 75 };

static bool put_webp(el_buffer *out, const el_picture *picture, el_error *err)
{
    const int width = (int)picture->size.width, height = (int)picture->size.height;
    uint8_t *rgb = NULL, *webp = NULL;
    bool ok = el_picture_decode_and_resize(&rgb, picture, &(el_canvas){0}, (el_stop){0}, err);
    const size_t size = ok ? WebPEncodeRGB(rgb, width, height, 3 * width, QUALITY, &webp) : 0;
    if (size)
        el_put_str(out, (el_str){(const char *)webp, size});
    else if (ok)
        ok = el_fail_memory(err);
    WebPFree(webp);
    free(rgb);
    return ok;
}

static bool put_preview(el_buffer *out, el_medium *medium, size_t pixels, el_error *err)
{
    const el_media_rules rules = {.max_pixels = pixels,
                                  .max_frame_pixels = pixels,
                                  .rate = 1,
                                  .min_frames = FRAMES,
                                  .max_frames = FRAMES,
                                  .max_seconds = 24 * 3600,
                                  .max_video_tokens = SIZE_MAX,
                                  .token_side = 1};
    el_image_list images = {0};
    const bool ok =
        el_image_list_add(&images, medium, 0, &rules, (el_stop){0}, err) &&
        put_webp(out, &images.pictures[el_medium_is_video(medium) ? images.count / 2 : 0], err);
    el_image_list_free(&images);
    return ok;
}

eligo_status eligo_medium_preview(char **webp, size_t *size, eligo_medium *medium, size_t pixels,
                                  eligo_error **error)
{
    el_buffer out = {0};
    el_error err;
    fenv_t host;
    el_float_enter(&host);
    const bool ok = ((medium && size) || el_fail_null(&err)) &&
                    put_preview(&out, medium, el_min(el_max(pixels, MIN_PIXELS), MAX_PIXELS), &err);
    el_float_leave(&host);
    const size_t bytes = out.size;
    const eligo_status status = el_string_export(webp, &out, ok, &err, error);
    if (size)
        *size = status == ELIGO_OK ? bytes : 0;
    return status;
}
