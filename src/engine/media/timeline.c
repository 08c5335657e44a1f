#include "engine/media/timeline.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

static const double ROUNDING = 1e-4, MAX_DRIFT = 0.25; /* seconds */

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef struct {
    double time, decoding_time, seconds; /* each may be NaN */
    bool is_key, is_hidden;
} packet;

static packet packet_of(el_str line)
{
    const double pts = el_probed_number(el_str_next(&line, ','));
    const double dts = el_probed_number(el_str_next(&line, ','));
    const double seconds = el_probed_number(el_str_next(&line, ','));
    const el_str flags = el_str_next(&line, ',');
    return (packet){.time = isnan(pts) ? dts : pts,
                    .decoding_time = dts,
                    .seconds = seconds,
                    .is_key = el_str_contains(flags, "K"),
                    .is_hidden = el_str_contains(flags, "D")};
}

/* MPEG-TS may start anywhere, and its clock jumps where recordings were joined. */
static bool is_jump(el_format format, double step)
{
    return format == EL_MPEG_TS && (step < -1 || step > 10);
}

bool el_timeline_read(el_timeline *t, el_str packets, const el_video_stream *stream,
                      el_format format, el_error *err)
{
    const double period = stream->rate >= 0.1 && stream->rate <= 1000 ? 1 / stream->rate : 1.0 / 24;
    double previous = NAN, latest = -HUGE_VAL, first_key = -HUGE_VAL;
    bool awaits_key = format == EL_MPEG_TS && el_str_contains(packets, "K");
    *t = (el_timeline){.times = t->times, .capacity = t->capacity};
    while (packets.size) {
        const el_str line = el_str_next(&packets, '\n');
        if (line.size < strlen("0,0,0,"))
            continue;
        packet p = packet_of(line);
        t->packets++;
        t->has_jumps |= is_jump(format, p.decoding_time - previous);
        previous = p.decoding_time;
        if (isnan(p.time))
            p.time = t->count ? latest + period : stream->start;
        if (awaits_key && p.is_key)
            first_key = p.time;
        awaits_key &= !p.is_key;
        if (p.is_hidden || awaits_key || (p.time < first_key && !t->has_jumps))
            continue;
        if (!el_reserve(&t->times, &t->capacity, t->count + 1, sizeof *t->times))
            return el_fail_memory(err);
        t->times[t->count++] = p.time;
        if (p.time >= latest) {
            latest = p.time;
            t->end = p.time + (p.seconds > 0 ? p.seconds : period);
        }
    }
    if (!t->count)
        return true;
    for (size_t i = 1; t->has_jumps && i < t->count; i++)
        t->times[i] = t->times[0] + (double)i * period;
    qsort(t->times, t->count, sizeof *t->times, by_value);
    t->start = t->times[0];
    if (t->has_jumps)
        t->end = t->times[t->count - 1] + period;
    return true;
}

size_t el_frame_at(const el_timeline *t, double time)
{
    size_t low = 0, high = t->count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (t->times[middle] <= time + ROUNDING)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool el_timeline_cut(el_timeline *t, double from, double to, double origin, el_error *err)
{
    if (t->has_jumps)
        return el_fail_media(err, "the video's clock jumps, as where recordings were joined, so no "
                                  "part of it can be found; convert it to MP4");
    if (!t->count || from >= t->end - ROUNDING)
        return el_fail_media(err, "the part starts at %s s, which is not before the video's end",
                             el_significant(from - origin, 6).text);
    const size_t first = el_frame_at(t, from);
    const size_t last = el_max(el_frame_at(t, to - 2 * ROUNDING), first);
    t->count = last + 1 - first;
    memmove(t->times, t->times + first, t->count * sizeof *t->times);
    t->start = fmax(from, t->times[0]);
    t->end = fmax(fmin(to, t->end), t->start);
    return true;
}

double el_mean_rate(const el_timeline *t)
{
    const double span = t->times[t->count - 1] - t->times[0];
    return span > 0 ? (double)(t->count - 1) / span : 0;
}

bool el_has_constant_rate(const el_timeline *t)
{
    const double rate = el_mean_rate(t);
    if (rate <= 0)
        return true;
    for (size_t i = 0; i < t->count; i++)
        if (fabs(t->times[i] - t->times[0] - (double)i / rate) > MAX_DRIFT)
            return false;
    /* The first and the last may stay longer, or be cut short. */
    const double seconds = t->end - t->start, expected = (double)t->count / rate;
    return fabs(seconds - expected) <= 2 * MAX_DRIFT ||
           (t->count > 2 && fabs(seconds - expected) <= 1 / rate + ROUNDING);
}
