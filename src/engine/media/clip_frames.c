/* A video's chosen frames. ffmpeg decodes all and sends those, and each is resized as it comes. */
#include <math.h>

#include "base/media/ffmpeg.h"
#include "engine/media/clip.h"
#include "engine/media/resize.h"

enum { MIN_SECONDS = 30, MAX_SECONDS = 600, SLOWEST_PIXELS_A_SECOND = 10000000 };

/* A sum of a term for each frame, nested by halves: ffmpeg limits an expression's depth. */
static void put_terms(el_buffer *out, const size_t *numbers, size_t count)
{
    if (count == 1) {
        el_putf(out, "eq(n,%zu)", *numbers);
        return;
    }
    el_put(out, "(");
    put_terms(out, numbers, count / 2);
    el_put(out, "+");
    put_terms(out, numbers + count / 2, count - count / 2);
    el_put(out, ")");
}

/* The chosen frames are given the times 0, 1, 2 and so on, and go out at one a second: so no
 * version of ffmpeg drops or repeats one. A recording may change its size midway, and keeps its
 * first. */
static bool start(el_process **process, const el_clip *clip, const size_t *numbers, size_t count,
                  el_error *err)
{
    el_buffer filter = {0}, max_frames = {0};
    el_put(&filter, "select='");
    put_terms(&filter, numbers, count);
    el_putf(&filter, "',setpts=N/TB,scale=%zu:%zu:flags=bicubic,format=rgb24",
            clip->raster.size.width, clip->raster.size.height);
    el_putf(&max_frames, "%zu", count);
    const char *const words[] = {"ffmpeg",
                                 "-v",
                                 "error",
                                 "-nostdin",
                                 "-noautorotate",
                                 "-reinit_filter",
                                 "0",
                                 EL_FFMPEG_BOUNDS,
                                 EL_FFMPEG_FILE(clip->video->format),
                                 "-map",
                                 "0:V:0",
                                 "-vf",
                                 filter.data,
                                 "-r",
                                 "1",
                                 "-frames:v",
                                 max_frames.data,
                                 "-f",
                                 "rawvideo",
                                 "pipe:1",
                                 NULL};
    const bool ok = el_buffer_ok(&filter, err) && el_buffer_ok(&max_frames, err) &&
                    el_clip_start(process, clip, words, err);
    el_buffer_free(&filter);
    el_buffer_free(&max_frames);
    return ok;
}

/* *frame stays NULL at the end of the output. */
static bool read_frame(el_medium **frame, el_process *process, el_raster raster,
                       const el_resizing *resizing, el_error *err)
{
    const el_size size = el_final_size(resizing);
    const size_t stride = 3 * raster.size.width;
    uint8_t *row = el_new(stride, 1), *pixels = el_new(size.width * size.height, 3);
    el_resizer *resizer = NULL;
    size_t got = stride;
    bool ok = ((row && pixels) || el_fail_memory(err)) &&
              el_resizer_open(&resizer, pixels, raster, resizing, err);
    for (size_t y = 0; ok && got == stride && y < raster.size.height; y++) {
        ok = el_process_read(process, row, stride, &got, err);
        el_resizer_add(resizer, row);
    }
    el_resizer_close(resizer);
    free(row);
    if (ok && got == stride)
        return el_medium_of_pixels(frame, (char *)pixels, size, err);
    free(pixels);
    return ok;
}

static bool read_frames(el_medium **frames, size_t *count, el_process *process, el_raster raster,
                        const el_resizing *resizing, el_error *err)
{
    const size_t wanted = *count;
    for (*count = 0; *count < wanted; ++*count) {
        if (!read_frame(&frames[*count], process, raster, resizing, err))
            return false;
        if (!frames[*count])
            break;
    }
    bool succeeded;
    if (*count == wanted)
        return true;
    if (!el_process_wait(process, &succeeded, err))
        return false;
    /* A count may overshoot, and a video that was cut may start with frames that cannot be shown.
     */
    const bool damaged = el_process_messages(process).size && 4 * *count < 3 * wanted;
    return (succeeded && *count && !damaged) ||
           el_ffmpeg_fail(process, ELIGO_ERR_MEDIA, "the video's frames cannot be decoded", err);
}

bool el_clip_read(el_medium **frames, size_t *count, const el_clip *clip, const size_t *numbers,
                  const el_resizing *resizing, el_error *err)
{
    const size_t pixels = clip->frame_count * clip->raster.size.width * clip->raster.size.height;
    const size_t allowed = el_min(MIN_SECONDS + pixels / SLOWEST_PIXELS_A_SECOND, MAX_SECONDS);
    el_process *process;
    if (!start(&process, clip, numbers, *count, err))
        return false;
    el_process_allow(process, (double)allowed);
    const bool ok = read_frames(frames, count, process, clip->raster, resizing, err);
    el_process_close(process);
    if (ok || err->status != ELIGO_ERR_DEADLINE)
        return ok;
    return el_fail_over(err, ELIGO_ERR_MEDIA, allowed,
                        "ffmpeg did not decode the video within %zu s", allowed);
}
