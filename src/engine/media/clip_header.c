/* What ffprobe says of a video. */
#include <math.h>

#include "base/json.h"
#include "base/media/ffmpeg.h"
#include "base/number.h"
#include "engine/media/clip.h"

enum { MAX_REPORT_BYTES = 32 << 20, PROBE_SECONDS = 10, PROBE_BYTES_A_SECOND = 20 << 20 };

bool el_clip_start(el_process **process, const el_clip *clip, const char *const *words,
                   el_error *err)
{
    const el_command command = {.words = words,
                                .input = clip->copy ? clip->copy : clip->video->file,
                                .own_group = true,
                                .stop = clip->stop};
    return el_ffmpeg_start(process, &command, err);
}

static bool read_report(el_buffer *report, el_process *process, el_error *err)
{
    char block[16384];
    bool succeeded;
    for (size_t got = sizeof block; got == sizeof block;) {
        if (!el_process_read(process, block, sizeof block, &got, err))
            return false;
        el_put_str(report, (el_str){block, got});
        if (report->size > MAX_REPORT_BYTES)
            return el_fail_media(err, "the video has too many frames");
    }
    return el_buffer_ok(report, err) && el_process_wait(process, &succeeded, err) &&
           (succeeded || el_ffmpeg_fail(process, ELIGO_ERR_MEDIA, "the video cannot be read", err));
}

/* Asks for entries of the first video stream, within its first `seconds`. */
static bool probe(const el_json **root, const el_clip *clip, const char *entries, double seconds,
                  el_arena *arena, el_error *err)
{
    const char *interval = el_arena_format(arena, "%%+%zu", (size_t)seconds);
    const char *const words[] = {"ffprobe",
                                 "-v",
                                 "error",
                                 EL_FFMPEG_BOUNDS,
                                 "-select_streams",
                                 "V:0",
                                 "-show_entries",
                                 entries,
                                 "-read_intervals",
                                 interval,
                                 "-of",
                                 "json=compact=1",
                                 EL_FFMPEG_FILE(clip->video->format),
                                 NULL};
    const size_t allowed = PROBE_SECONDS + clip->video->bytes.size / PROBE_BYTES_A_SECOND;
    el_process *process;
    el_buffer report = {0};
    if (!interval)
        return el_fail_memory(err);
    if (!el_clip_start(&process, clip, words, err))
        return false;
    el_process_allow(process, (double)allowed);
    const bool ok = read_report(&report, process, err) &&
                    el_json_parse(root, arena, el_buffer_str(&report), ELIGO_ERR_MEDIA, err);
    el_process_close(process);
    el_buffer_free(&report);
    if (ok || err->status != ELIGO_ERR_DEADLINE)
        return ok;
    return el_fail_over(err, ELIGO_ERR_MEDIA, allowed,
                        "ffprobe did not read the video within %zu s", allowed);
}

/* Numbers come as text too: "300", "-0.04" or "30000/1001". Anything else is 0. */
static double number_of(const el_json *object, const char *key)
{
    const el_str text = el_json_str(el_json_get(object, key));
    const el_str numerator = {text.data, strspn(text.data, "-0123456789.")};
    double number = 0;
    uint64_t denominator = 1;
    if (el_json_double(el_json_get(object, key), &number) || !numerator.size || numerator.size > 30)
        return number;
    if (numerator.size < text.size &&
        !el_parse_unsigned(el_str_of(text.data + numerator.size + 1), &denominator))
        return 0;
    return denominator ? el_parse_double(numerator) / (double)denominator : 0;
}

/* The matrix comes as three lines like "00000001: -65536 0 0". With a and b in the first, and c and
 * d in the second, it takes (x, y) to (a x + c y, b x + d y). */
static el_orientation orientation_of(const el_json *stream)
{
    const el_json *list = el_json_get(stream, "side_data_list");
    for (size_t i = 0; i < el_json_size(list, EL_JSON_ARRAY); i++) {
        char *line = (char *)el_json_str(el_json_get(&list->items[i], "displaymatrix")).data;
        long m[2][2];
        size_t row = 0;
        for (; row < 2 && strchr(line, ':'); row++) {
            m[row][0] = strtol(strchr(line, ':') + 1, &line, 10);
            m[row][1] = strtol(line, &line, 10);
        }
        if (row == 2 && labs(m[0][1]) > labs(m[0][0]))
            return (el_orientation){.mirror_x = m[0][1] < 0, .mirror_y = m[1][0] < 0, .swap = true};
        if (row == 2)
            return (el_orientation){.mirror_x = m[0][0] < 0, .mirror_y = m[1][1] < 0};
    }
    return (el_orientation){0};
}

static bool check_length(double seconds, double max_seconds, el_error *err)
{
    /* A cut at the limit itself ends a frame or an audio packet later. */
    return seconds < max_seconds + 0.5 ||
           el_fail_over(err, ELIGO_ERR_MEDIA, (uint64_t)max_seconds,
                        "the video is longer than the limit of %zu s; cut it, or walk through it "
                        "with `eligo watch --all`",
                        (size_t)max_seconds);
}

/* Without a count of frames, the makers' reader takes the duration times the stated rate. That
 * stands where it is about right. With a varying rate it is not, and would leave frames unseen. */
static bool count_frames(el_clip *clip, double duration, double max_seconds, el_arena *arena,
                         el_error *err)
{
    const el_json *report;
    if (!probe(&report, clip, "packet=pts_time", max_seconds + 2, arena, err))
        return false;
    const el_json *packets = el_json_get(report, "packets");
    const double count = (double)el_json_size(packets, EL_JSON_ARRAY);
    const double estimate = floor(duration * clip->rate + 0.5);
    double first = HUGE_VAL, last = -HUGE_VAL;
    for (size_t i = 0; i < (size_t)count; i++) {
        first = fmin(first, number_of(&packets->items[i], "pts_time"));
        last = fmax(last, number_of(&packets->items[i], "pts_time"));
    }
    const bool about_right = count > 0 && estimate >= count && estimate <= 1.1 * count + 2;
    clip->counted = (size_t)count;
    clip->frame_count = (size_t)(about_right ? estimate : count);
    if (!about_right && last > first && fabs((last - first) * clip->rate - (count - 1)) > 0.5)
        clip->rate = (count - 1) / (last - first);
    return check_length(last - first, max_seconds, err);
}

static bool read_header(el_clip *clip, double max_seconds, el_arena *arena, el_error *err)
{
    const el_json *report;
    if (!probe(&report, clip,
               "stream=width,height,nb_frames,avg_frame_rate,r_frame_rate,duration:"
               "stream_side_data=displaymatrix:format=duration",
               1, arena, err))
        return false;
    const el_json *stream = el_json_at(el_json_get(report, "streams"), 0);
    if (!stream)
        return el_fail_media(err, "the file has no picture: it holds no video, only audio or text");
    uint64_t width, height;
    el_json_unsigned(el_json_get(stream, "width"), &width);
    el_json_unsigned(el_json_get(stream, "height"), &height);
    clip->raster = (el_raster){{width, height}, orientation_of(stream)};
    clip->rate = number_of(stream, "avg_frame_rate");
    if (clip->rate <= 0)
        clip->rate = number_of(stream, "r_frame_rate");
    const double stream_seconds = number_of(stream, "duration"),
                 stated = number_of(stream, "nb_frames");
    const double file_seconds = number_of(el_json_get(report, "format"), "duration");
    if (!el_check_size(clip->raster.size, EL_MAX_FRAME_PIXELS, err) ||
        !check_length(stream_seconds > 0 ? stream_seconds : file_seconds, max_seconds, err))
        return false;
    /* A fragmented MP4 may state the count of its first fragment alone. */
    if (stated >= 1 && stated < 1e9 && stated + 1 >= stream_seconds * clip->rate)
        clip->frame_count = (size_t)stated;
    else if (!count_frames(clip, file_seconds, max_seconds, arena, err))
        return false;
    if (!(clip->rate >= 0.1 && clip->rate <= 1000))
        clip->rate = 24;
    return clip->frame_count || el_fail_media(err, "the video has no frames");
}

bool el_clip_open(el_clip *clip, const el_medium *video, double max_seconds, el_stop stop,
                  el_error *err)
{
    el_arena arena = {0};
    *clip = (el_clip){.video = video, .stop = stop};
    const bool ok = (video->file || el_file_of_bytes(&clip->copy, video->bytes, err)) &&
                    read_header(clip, max_seconds, &arena, err);
    el_arena_free(&arena);
    return ok;
}

void el_clip_close(el_clip *clip)
{
    el_file_close(clip->copy);
}
