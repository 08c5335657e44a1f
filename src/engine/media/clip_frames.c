/* A video's chosen frames. ffmpeg decodes all and sends those, and each is resized as it comes. */
#include <assert.h>
#include <stdio.h>

#include "base/media/ffmpeg.h"
#include "base/number.h"
#include "engine/media/clip.h"
#include "engine/media/resize.h"

enum { MIN_SECONDS = 30, MAX_SECONDS = 600, SLOWEST_PIXELS_A_SECOND = 10000000 };

typedef struct {
    const el_clip *clip;
    const el_resizing *resizing;
    size_t indices[EL_MAX_FRAMES]; /* of the different frames that are wanted, rising */
    el_medium *frames[EL_MAX_FRAMES];
    size_t wanted, count;
    el_tone_map *tones; /* NULL unless it is HDR */
} reader;

/* ---- Pixels ---- */

static bool take_frame(void *context, uint8_t *pixels, el_error *err)
{
    reader *r = context;
    const el_raster raster = r->clip->raster;
    const el_size size = el_final_size(r->resizing);
    uint8_t *resized = el_new(size.width * size.height, 3);
    el_resizer *resizer = NULL;
    if (!resized)
        return el_fail_memory(err);
    if (!el_resizer_open(&resizer, resized, raster, r->resizing, err)) {
        free(resized);
        return false;
    }
    if (r->tones)
        el_tone_map_apply(r->tones, pixels, raster.size.width * raster.size.height);
    if (r->clip->stream.has_alpha)
        el_flatten(pixels, raster.size);
    for (size_t y = 0; y < raster.size.height; y++)
        el_resizer_add(resizer, pixels + 3 * y * raster.size.width);
    el_resizer_close(resizer);
    return el_medium_of_pixels(&r->frames[r->count++], (char *)resized, size, err);
}

/* ---- ffmpeg ---- */

/* A sum of a term for each frame, nested by halves: ffmpeg limits an expression's depth. By time, a
 * frame that cannot be decoded is replaced by the next. */
static void put_terms(el_buffer *out, const reader *r, size_t first, size_t count)
{
    if (count > 1) {
        el_put(out, "(");
        put_terms(out, r, first, count / 2);
        el_put(out, "+");
        put_terms(out, r, first + count / 2, count - count / 2);
        el_put(out, ")");
    } else if (r->clip->by_time) {
        el_putf(out, "eq(selected_n,%zu)*gte(t,%s)", first,
                el_decimals(r->clip->timeline.times[r->indices[first]] - 2e-4, 4).text);
    } else {
        el_putf(out, "eq(n,%zu)", r->indices[first]);
    }
}

/* The chosen frames are given the times 0, 1, 2 and so on, and go out at one a second: so no
 * version of ffmpeg drops one, or repeats one that had a long duration. A recording may change its
 * size midway, and keeps its first. */
static bool start(el_process **process, const reader *r, el_error *err)
{
    const el_clip *clip = r->clip;
    const double seek = el_seek_time(&clip->stream, clip->input.format, clip->timeline.start);
    const el_figure seek_text = el_decimals(seek, 3);
    char stream[24], max_frames[24];
    el_buffer filter = {0};
    el_put(&filter, "select='");
    put_terms(&filter, r, 0, r->wanted);
    el_putf(&filter, "',setpts=N/TB,fps=1,scale=%zu:%zu:flags=bicubic,format=%s",
            clip->raster.size.width, clip->raster.size.height, el_pixel_format_of(&clip->stream));
    snprintf(stream, sizeof stream, "0:%zu", clip->stream.index);
    snprintf(max_frames, sizeof max_frames, "%zu", r->wanted);

    el_words words = {.count = 0};
    EL_ADD_WORDS(&words, "ffmpeg", "-v", "error", "-nostdin", "-noautorotate", "-reinit_filter",
                 "0", EL_FFMPEG_BOUNDS);
    if (clip->by_time)
        EL_ADD_WORDS(&words, "-copyts");
    if (el_is_part(clip->video->part) && seek > 0)
        EL_ADD_WORDS(&words, EL_FFMPEG_SEEK(seek_text.text));
    EL_ADD_WORDS(&words, EL_FFMPEG_FILE(clip->input.format), "-map", stream, "-vf", filter.data,
                 "-r", "1", "-frames:v", max_frames, "-f", "rawvideo", "pipe:1");
    /* Ctrl-C does not reach it: whether to finish the request is the host's decision. */
    const el_command command = {.words = words.items,
                                .input = clip->input.file,
                                .own_group = true,
                                .stop = clip->input.stop};
    const bool ok = el_buffer_ok(&filter, err) && el_ffmpeg_start(process, &command, err);
    el_buffer_free(&filter);
    return ok;
}

static bool read_frames(reader *r, el_process *process, el_error *err)
{
    const el_size size = r->clip->raster.size;
    const size_t bytes = size.width * size.height * el_pixel_bytes_of(&r->clip->stream);
    uint8_t *pixels = el_new(bytes, 1);
    bool ok = pixels || el_fail_memory(err), succeeded;
    for (size_t got = bytes; ok && got == bytes && r->count < r->wanted;)
        ok = el_process_read(process, pixels, bytes, &got, err) &&
             (got < bytes || take_frame(r, pixels, err));
    free(pixels);
    if (!ok || r->count == r->wanted)
        return ok;
    if (!el_process_wait(process, &succeeded, err))
        return false;
    /* A count may overshoot, and a video that was cut may start with frames that cannot be shown.
     */
    const bool damaged = el_process_messages(process).size && 4 * r->count < 3 * r->wanted;
    return (succeeded && r->count && !damaged) ||
           el_ffmpeg_fail(process, ELIGO_ERR_MEDIA, "the video's frames cannot be decoded", err);
}

static bool run_ffmpeg(reader *r, el_error *err)
{
    const el_clip *clip = r->clip;
    const size_t pixels =
        clip->timeline.packets * clip->raster.size.width * clip->raster.size.height;
    const size_t allowed = el_min(MIN_SECONDS + pixels / SLOWEST_PIXELS_A_SECOND, MAX_SECONDS);
    el_process *process;
    if (!start(&process, r, err))
        return false;
    el_process_allow(process, (double)allowed);
    const bool ok = read_frames(r, process, err);
    el_process_close(process);
    if (ok || err->status != ELIGO_ERR_DEADLINE)
        return ok;
    return el_fail_over(err, ELIGO_ERR_MEDIA, allowed,
                        "ffmpeg did not decode the video within %zu s", allowed);
}

/* ---- From numbers to frames ---- */

static size_t index_of(const el_clip *clip, size_t number)
{
    if (!clip->varies)
        return number;
    if (number + 1 == clip->frame_count)
        return clip->timeline.count - 1;
    return el_frame_at(&clip->timeline, clip->timeline.start + (double)number / clip->rate);
}

bool el_clip_read(el_medium **frames, size_t *count, const el_clip *clip, const size_t *numbers,
                  const el_resizing *resizing, el_error *err)
{
    assert(*count > 0 && *count <= EL_MAX_FRAMES);
    reader r = {.clip = clip, .resizing = resizing};
    for (size_t i = 0; i < *count; i++)
        if (!i || index_of(clip, numbers[i]) != r.indices[r.wanted - 1])
            r.indices[r.wanted++] = index_of(clip, numbers[i]);
    if (clip->stream.transfer != EL_SDR) {
        r.tones = el_tone_map_new(clip->stream.transfer);
        if (!r.tones)
            return el_fail_memory(err);
    }
    const bool ok = clip->input.format == EL_ANIMATED_WEBP
                        ? el_webp_frames(clip, r.indices, r.wanted, take_frame, &r, err)
                        : run_ffmpeg(&r, err);
    size_t given = 0;
    for (size_t k = 0; k < r.count; k++) {
        while (ok && given < *count && index_of(clip, numbers[given]) == r.indices[k])
            frames[given++] = el_medium_hold(r.frames[k]);
        el_medium_release(r.frames[k]);
    }
    *count = given;
    free(r.tones);
    return ok;
}
