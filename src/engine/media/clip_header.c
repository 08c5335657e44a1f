/* A clip's size, length and rate. */
#include <math.h>

#include "base/number.h"
#include "engine/media/clip.h"

static const double RATE_OF_VARYING_CLIPS = 30, DEFAULT_RATE = 24;

static el_orientation orientation_of(const el_video_stream *s)
{
    const long a = s->matrix[0][0], b = s->matrix[0][1], c = s->matrix[1][0], d = s->matrix[1][1];
    if (labs(b) > labs(a))
        return (el_orientation){.mirror_x = b < 0, .mirror_y = c < 0, .swap = true};
    return (el_orientation){.mirror_x = a < 0, .mirror_y = d < 0};
}

static bool check_length(const el_clip *clip, double seconds, double max_seconds, el_error *err)
{
    /* A cut at the limit itself ends a frame or an audio packet later. */
    return seconds < max_seconds + 0.5 ||
           el_fail_over(err, ELIGO_ERR_MEDIA, (uint64_t)max_seconds,
                        "the %s is longer than the limit of %zu s; take a part of it with --from "
                        "and --to, or walk through it with `eligo watch --all`",
                        el_is_part(clip->video->part) ? "part" : "video", (size_t)max_seconds);
}

/* ---- The timeline ---- */

/* Reads the packets from before `from` until `until`, which may be infinite. */
static bool read_packets(el_clip *clip, double from, double until, el_error *err)
{
    const double seek = el_seek_time(&clip->stream, clip->input.format, from);
    el_buffer interval = {0}, packets = {0};
    el_putf(&interval, "%s%%%s", seek > 0 ? el_decimals(seek, 3).text : "",
            isinf(until) ? "" : el_decimals(until, 3).text);
    const bool ok = el_buffer_ok(&interval, err) &&
                    el_probe_packets(&packets, &clip->stream, &clip->input, interval.data, err) &&
                    el_timeline_read(&clip->timeline, el_buffer_str(&packets), &clip->stream,
                                     clip->input.format, err);
    el_buffer_free(&interval);
    el_buffer_free(&packets);
    return ok;
}

/* It stops soon after what is wanted, so that a long file is not read to its end. If no frame comes
 * near there, the picture may stand still for long, and only the rest of the file can tell. */
static bool probe_timeline(el_clip *clip, double max_seconds, el_error *err)
{
    enum { MARGIN_SECONDS = 3 };
    const el_video_stream *s = &clip->stream;
    const el_video_part part = clip->video->part;
    const double from = s->start + part.from;
    const double wanted = fmin(part.to > 0 ? s->start + part.to : HUGE_VAL, from + max_seconds + 1);
    const double claimed_end = s->start + fmax(s->seconds, s->file_seconds);
    const el_timeline *t = &clip->timeline;
    if (claimed_end > wanted + MARGIN_SECONDS) {
        if (!read_packets(clip, from, wanted + MARGIN_SECONDS, err))
            return false;
        if (t->count && !t->has_jumps && t->times[t->count - 1] >= wanted)
            return true;
    }
    return read_packets(clip, from, HUGE_VAL, err);
}

/* ---- The rate ---- */

/* The makers' reader takes the stated count of frames, or else the duration times the stated rate.
 * Those stand where they are about right, so that an ordinary clip gives the makers' frames. */
static void take_constant_rate(el_clip *clip)
{
    const el_timeline *t = &clip->timeline;
    const el_video_stream *s = &clip->stream;
    const double count = (double)t->count, mean = el_mean_rate(t);
    const double span = t->times[t->count - 1] - t->times[0];
    /* A fragmented MP4 may state the count of its first fragment alone. */
    const bool is_stated = s->frame_count >= 1 && s->frame_count + 1 >= s->seconds * s->rate;
    const double claimed = is_stated ? s->frame_count : floor(s->file_seconds * s->rate + 0.5);
    const bool is_about_right =
        !clip->by_time && t->packets == t->count && claimed >= count && claimed <= 1.1 * count + 2;
    const double frames_off = fabs(span * s->rate - (count - 1));
    clip->frame_count = is_about_right ? (size_t)claimed : t->count;
    clip->counted = is_about_right && is_stated ? 0 : t->count;
    clip->rate = s->rate;
    if (mean > 0 && frames_off > (is_about_right ? 0.1 * count + 2 : 0.5))
        clip->rate = mean;
    if (!(clip->rate >= 0.1 && clip->rate <= 1000))
        clip->rate = DEFAULT_RATE;
}

static void settle_rate(el_clip *clip)
{
    const el_timeline *t = &clip->timeline;
    const bool may_miscount = el_is_part(clip->video->part) || clip->input.format == EL_MPEG_TS;
    clip->varies = !el_has_constant_rate(t);
    clip->by_time = !t->has_jumps && (clip->varies || may_miscount);
    if (!clip->varies) {
        take_constant_rate(clip);
        return;
    }
    clip->rate = RATE_OF_VARYING_CLIPS;
    clip->frame_count = el_max((size_t)lround((t->end - t->start) * clip->rate), 1);
}

bool el_clip_open(el_clip *clip, const el_medium *video, double max_seconds, el_stop stop,
                  el_error *err)
{
    const el_medium *whole = video->whole ? video->whole : video;
    el_timeline *t = &clip->timeline;
    *clip = (el_clip){.video = video,
                      .input = {.file = whole->file, .format = video->format, .stop = stop}};
    if (video->format == EL_ANIMATED_WEBP) {
        if (!el_webp_timeline(clip, err))
            return false;
    } else {
        if (!whole->file && !el_file_of_bytes(&clip->copy, video->bytes, err))
            return false;
        clip->input.file = whole->file ? whole->file : clip->copy;
        if (!el_probe_stream(&clip->stream, &clip->input, err) ||
            !probe_timeline(clip, max_seconds, err))
            return false;
    }
    const double origin = clip->stream.start, to = video->part.to > 0 ? video->part.to : HUGE_VAL;
    if (el_is_part(video->part) &&
        !el_timeline_cut(t, origin + video->part.from, origin + to, origin, err))
        return false;
    if (!t->count)
        return el_fail_media(err, "the video has no frames");
    if (!check_length(clip, t->end - t->start, max_seconds, err))
        return false;
    clip->raster = (el_raster){clip->stream.size, orientation_of(&clip->stream)};
    settle_rate(clip);
    return true;
}

void el_clip_close(el_clip *clip)
{
    el_file_close(clip->copy);
    free(clip->timeline.times);
}
