/* The handle for photos and videos. */
#include "engine/media/medium.h"
#include "engine/runtime/error.h"

static eligo_status outcome(eligo_medium **medium, bool ok, const el_error *err,
                            eligo_error **error)
{
    if (medium && !ok)
        *medium = NULL;
    return ok ? ELIGO_OK : el_error_export(err, error);
}

static bool copy_file(el_medium **medium, el_str bytes, el_error *err)
{
    if (bytes.size > EL_MAX_MEDIUM_BYTES)
        return el_fail_over(err, ELIGO_ERR_MEDIA, EL_MAX_MEDIUM_BYTES,
                            "the file has %zu bytes; the limit is 1 GiB", bytes.size);
    char *copy = el_copy(bytes);
    return copy ? el_medium_of_file_bytes(medium, copy, bytes.size, err) : el_fail_memory(err);
}

eligo_status eligo_medium_from_bytes(eligo_medium **medium, const void *bytes, size_t size,
                                     eligo_error **error)
{
    el_error err;
    const bool ok = medium && (bytes || !size) ? copy_file(medium, (el_str){bytes, size}, &err)
                                               : el_fail_null(&err);
    return outcome(medium, ok, &err, error);
}

eligo_status eligo_medium_from_file(eligo_medium **medium, const char *path, eligo_error **error)
{
    el_error err;
    const bool ok = medium && path ? el_medium_of_path(medium, path, &err) : el_fail_null(&err);
    return outcome(medium, ok, &err, error);
}

static bool copy_pixels(el_medium **medium, const char *top, el_size size, ptrdiff_t stride,
                        el_error *err)
{
    if (!el_check_size(size, EL_MAX_PIXELS, err))
        return false;
    const ptrdiff_t row = 3 * (ptrdiff_t)size.width;
    if (stride && stride > -row && stride < row)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "a stride of %td bytes is less than a row of %zu pixels", stride,
                       size.width);
    char *copy = el_new(size.height, (size_t)row);
    if (!copy)
        return el_fail_memory(err);
    for (ptrdiff_t y = 0; y < (ptrdiff_t)size.height; y++)
        memcpy(copy + y * row, top + y * (stride ? stride : row), (size_t)row);
    return el_medium_of_pixels(medium, copy, size, err);
}

eligo_status eligo_medium_from_rgb(eligo_medium **medium, const void *pixels, size_t width,
                                   size_t height, ptrdiff_t stride, eligo_error **error)
{
    el_error err;
    const bool ok = medium && pixels
                        ? copy_pixels(medium, pixels, (el_size){width, height}, stride, &err)
                        : el_fail_null(&err);
    return outcome(medium, ok, &err, error);
}

static bool check_list(el_medium *const *frames, size_t count, double rate, el_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!frames || !frames[i])
            return el_fail_null(err);
    return rate == 0 || (rate >= 1e-3 && rate <= 1000) ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "the rate must be 0, or 0.001 to 1000 frames a second");
}

eligo_status eligo_medium_from_frames(eligo_medium **medium, eligo_medium *const *frames,
                                      size_t count, double rate, eligo_error **error)
{
    el_error err;
    const bool ok = (medium || el_fail_null(&err)) && check_list(frames, count, rate, &err) &&
                    el_medium_of_frames(medium, frames, count, rate, &err);
    return outcome(medium, ok, &err, error);
}

static bool check_part(const el_medium *video, double from, double to, el_error *err)
{
    enum { MAX_SECONDS = 1000000000 };
    if (video->kind != EL_VIDEO_FILE)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "only a video file has parts");
    return (from >= 0 && from < MAX_SECONDS && (to == 0 || (to > from && to < MAX_SECONDS))) ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "a part starts at 0 s or later, and ends after its start");
}

eligo_status eligo_medium_part(eligo_medium **part, eligo_medium *video, double from, double to,
                               eligo_error **error)
{
    el_error err;
    const bool ok = ((part && video) || el_fail_null(&err)) && check_part(video, from, to, &err) &&
                    el_medium_of_part(part, video, (el_video_part){from, to}, &err);
    return outcome(part, ok, &err, error);
}

int eligo_medium_is_video(const eligo_medium *medium)
{
    return medium && el_medium_is_video(medium);
}

const void *eligo_medium_bytes(const eligo_medium *medium, size_t *size)
{
    const bool is_file = medium && (medium->kind != EL_PIXELS && medium->kind != EL_FRAME_LIST &&
                                    !el_is_part(medium->part));
    if (size)
        *size = is_file ? medium->bytes.size : 0;
    return is_file ? medium->bytes.data : NULL;
}

size_t eligo_medium_frame_count(const eligo_medium *medium)
{
    return medium ? medium->frame_count : 0;
}

eligo_medium *eligo_medium_frame(const eligo_medium *medium, size_t index)
{
    return index < eligo_medium_frame_count(medium) ? medium->frames[index] : NULL;
}

void eligo_medium_free(eligo_medium *medium)
{
    el_medium_release(medium);
}
