#include "base/media/video_stream.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/media/ffmpeg.h"
#include "base/number.h"

enum { MAX_REPORT_BYTES = 128 << 20, MIN_SECONDS = 10, BYTES_A_SECOND = 20 << 20 };

static bool probe(el_buffer *out, const el_video_input *input, const char *streams,
                  const char *entries, const char *interval, const char *form, el_error *err)
{
    const char *const words[] = {"ffprobe",
                                 "-v",
                                 "error",
                                 EL_FFMPEG_BOUNDS,
                                 "-select_streams",
                                 streams,
                                 "-show_entries",
                                 entries,
                                 "-read_intervals",
                                 interval,
                                 "-of",
                                 form,
                                 EL_FFMPEG_FILE(input->format),
                                 NULL};
    const el_capture capture = {.words = words,
                                .input = input->file,
                                .stop = input->stop,
                                .seconds = MIN_SECONDS + input->file->size / BYTES_A_SECOND,
                                .max_bytes = MAX_REPORT_BYTES,
                                .subject = "the video"};
    return el_capture_output(out, &capture, err);
}

bool el_probe_packets(el_buffer *out, const el_video_stream *stream, const el_video_input *input,
                      const char *interval, el_error *err)
{
    char index[24];
    snprintf(index, sizeof index, "%zu", stream->index);
    return probe(out, input, index, "packet=pts_time,dts_time,duration_time,flags", interval,
                 "csv=p=0", err);
}

double el_probed_number(el_str text)
{
    el_str numerator = {text.data, 0};
    uint64_t denominator = 1;
    while (numerator.size < text.size && text.data[numerator.size] &&
           strchr("-0123456789.", text.data[numerator.size]))
        numerator.size++;
    if (!numerator.size || numerator.size > 30)
        return NAN;
    const el_str rest = {text.data + numerator.size + 1, text.size - numerator.size - 1};
    if (numerator.size < text.size && (!el_parse_unsigned(rest, &denominator) || !denominator))
        return NAN;
    return el_parse_double(numerator) / (double)denominator;
}

static double number_of(const el_json *object, const char *key)
{
    double number;
    if (!el_json_double(el_json_get(object, key), &number))
        number = el_probed_number(el_json_str(el_json_get(object, key)));
    return isnan(number) ? 0 : number;
}

/* It comes as three lines like "00000001: -65536 0 0". */
static void read_matrix(long matrix[2][2], const el_json *stream)
{
    const el_json *list = el_json_get(stream, "side_data_list");
    for (size_t i = 0; i < el_json_size(list, EL_JSON_ARRAY); i++) {
        char *line = (char *)el_json_str(el_json_get(&list->items[i], "displaymatrix")).data;
        for (size_t row = 0; row < 2 && strchr(line, ':'); row++) {
            matrix[row][0] = strtol(strchr(line, ':') + 1, &line, 10);
            matrix[row][1] = strtol(line, &line, 10);
        }
    }
}

/* Scaling to even sizes leaves ratios such as 1280:1281, which no eye sees. Those stay as stored.
 */
static void make_pixels_square(el_video_stream *s, double ratio)
{
    s->is_stretched = fabs(ratio - 1) > 0.01 && ratio >= 0.1 && ratio <= 10;
    if (s->is_stretched)
        s->size.width = (size_t)lround((double)s->size.width * ratio);
}

/* An animated AVIF has a still picture before its frames. */
static const el_json *choose_stream(const el_json *streams)
{
    const el_json *first = el_json_at(streams, 0);
    for (size_t i = 1;
         i < el_json_size(streams, EL_JSON_ARRAY) && number_of(first, "nb_frames") == 1; i++)
        if (number_of(&streams->items[i], "nb_frames") > 1)
            return &streams->items[i];
    return first;
}

static bool read_report(el_video_stream *s, const el_json *report, el_format format, el_error *err)
{
    const el_json *stream = choose_stream(el_json_get(report, "streams"));
    const el_str transfer = el_json_str(el_json_get(stream, "color_transfer"));
    uint64_t index, width, height;
    if (!stream)
        return el_fail_media(err, "the file has no picture: it holds no video, only audio or text");
    el_json_unsigned(el_json_get(stream, "index"), &index);
    el_json_unsigned(el_json_get(stream, "width"), &width);
    el_json_unsigned(el_json_get(stream, "height"), &height);
    *s = (el_video_stream){.index = index,
                           .size = {width, height},
                           .has_alpha = format >= EL_ANIMATED_GIF,
                           .rate = number_of(stream, "avg_frame_rate"),
                           .frame_count = number_of(stream, "nb_frames"),
                           .start = number_of(stream, "start_time"),
                           .seconds = number_of(stream, "duration"),
                           .file_seconds = number_of(el_json_get(report, "format"), "duration")};
    if (s->rate <= 0)
        s->rate = number_of(stream, "r_frame_rate");
    if (el_str_is(transfer, "arib-std-b67") && !s->has_alpha)
        s->transfer = EL_HLG;
    else if (el_str_is(transfer, "smpte2084") && !s->has_alpha)
        s->transfer = EL_PQ;
    read_matrix(s->matrix, stream);
    if (!el_check_size(s->size, EL_MAX_FRAME_PIXELS, err))
        return false;
    make_pixels_square(s, number_of(stream, "sample_aspect_ratio"));
    return el_check_size(s->size, EL_MAX_FRAME_PIXELS, err);
}

bool el_probe_stream(el_video_stream *stream, const el_video_input *input, el_error *err)
{
    /* FFmpeg 4.4 does not know the narrower section stream_side_data. */
    static const char entries[] =
        "stream=index,width,height,sample_aspect_ratio,color_transfer,nb_frames,avg_frame_rate,"
        "r_frame_rate,start_time,duration:stream_side_data_list:format=duration";
    el_buffer text = {0};
    el_arena arena = {0};
    const el_json *report;
    const bool ok = probe(&text, input, "V", entries, "%+1", "json=compact=1", err) &&
                    el_json_parse(&report, &arena, el_buffer_str(&text), ELIGO_ERR_MEDIA, err) &&
                    read_report(stream, report, input->format, err);
    el_arena_free(&arena);
    el_buffer_free(&text);
    return ok;
}

/* A seek in MPEG-TS lands on any packet, so it must leave room for a key frame. In MJPEG and
 * animations there is no index to seek by. */
double el_seek_time(const el_video_stream *stream, el_format format, double time)
{
    const double earlier = time - (format == EL_MPEG_TS ? 30 : 1);
    return format < EL_MJPEG && earlier > stream->start && earlier > 0 ? earlier : 0;
}

const char *el_pixel_format_of(const el_video_stream *stream)
{
    if (stream->transfer != EL_SDR)
        return "rgb48be";
    return stream->has_alpha ? "rgba" : "rgb24";
}

size_t el_pixel_bytes_of(const el_video_stream *stream)
{
    return stream->transfer != EL_SDR ? 6 : 3 + (size_t)stream->has_alpha;
}
