/* What ffprobe says of a video file's picture, and the ffmpeg filter that gives its pixels. */
#ifndef EL_VIDEO_STREAM_H
#define EL_VIDEO_STREAM_H

#include "base/buffer.h"
#include "base/file.h"
#include "base/media/format.h"
#include "base/media/pixels.h"

/* Seconds from a video's start. Zeroed, it is all of it. */
typedef struct {
    double from;
    double to; /* 0 for the end */
} el_video_part;

static inline bool el_is_part(el_video_part part)
{
    return part.from > 0 || part.to > 0;
}

typedef struct {
    const el_file *file;
    el_format format;
    el_stop stop;
} el_video_input;

/* A number that the file does not state is 0. Its counts and durations may be false. */
typedef struct {
    size_t index;      /* among the file's streams */
    el_size size;      /* with square pixels, and before any rotation */
    bool is_stretched; /* its stored pixels are not square */
    long matrix[2][2]; /* {{a, b}, {c, d}} takes (x, y) to (a x + c y, b x + d y) */
    el_transfer transfer;
    bool has_alpha;
    double rate, frame_count;
    double start, seconds, file_seconds;
} el_video_stream;

/* Fails if the file has no picture, or one over the limits. */
bool el_probe_stream(el_video_stream *stream, const el_video_input *input, el_error *err);

/* Appends ffprobe's CSV with a line for each packet: its pts, dts, duration and flags. `interval`
 * is for -read_intervals. */
bool el_probe_packets(el_buffer *out, const el_video_stream *stream, const el_video_input *input,
                      const char *interval, el_error *err);

/* A number as ffprobe spells it, such as "300", "-0.04", "16:9" or "30000/1001". Otherwise NaN. */
double el_probed_number(el_str text);

/* Where to seek, on the file's own clock, so that the frame at `time` is decoded. 0 for nowhere. */
double el_seek_time(const el_video_stream *stream, el_format format, double time);

/* The ffmpeg pixel format to ask for, and the bytes of a pixel in it. */
const char *el_pixel_format_of(const el_video_stream *stream);
size_t el_pixel_bytes_of(const el_video_stream *stream);

#endif
