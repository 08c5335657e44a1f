#include "app/watch/source.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/encoding.h"
#include "base/media/size.h"
#include "base/number.h"

enum { FRAME_TIMEOUT_SECONDS = 30 };

/* ---- Names ---- */

/* The protocol whitelist for a URL. A stream may refer to others of its own kind, as a playlist
 * does, but never to a local file. */
static const char *protocols_of(const char *url)
{
    static const struct {
        char start[8], protocols[40];
    } schemes[] = {{"rtsp", "rtsp,rtsps,rtp,udp,tcp,tls,httpproxy"},
                   {"rtmp", "rtmp,rtmps,tcp,tls,httpproxy"},
                   {"http", "http,https,tcp,tls,crypto,httpproxy"},
                   {"srt:", "srt"},
                   {"udp:", "udp"},
                   {"tcp:", "tcp"}};
    for (size_t i = 0; i < EL_COUNT(schemes); i++)
        if (el_str_starts(el_str_of(url), schemes[i].start))
            return schemes[i].protocols;
    return NULL;
}

static bool check_format(el_format format, el_error *err)
{
    if (format == EL_ANIMATED_WEBP)
        return el_fail_media(
            err, "FFmpeg cannot play an animated WebP; ask about it with `eligo ask --video`");
    return el_format_is_video(format) ||
           el_fail_media(err, "this is a %s; ask about it with `eligo ask --image`",
                         el_format_is_document(format) ? "document" : "photo");
}

static bool open_file(watch_source *source, el_error *err)
{
    if (!el_file_open(&source->file, source->name, err))
        return false;
    const el_str content = {(const char *)source->file->data, source->file->size};
    return (el_format_of(&source->format, content, err) && check_format(source->format, err)) ||
           el_fail_in(err, "%s", source->name);
}

bool watch_source_open(watch_source *source, const char *name, el_video_part part, el_error *err)
{
    *source = (watch_source){.name = name, .part = part};
    if (strcmp(name, "-") == 0) {
        source->kind = WATCH_PIPE;
        return true;
    }
    if (el_path_is_regular(name))
        return open_file(source, err);
    if (strstr(name, "://")) {
        source->kind = WATCH_STREAM;
        source->protocols = protocols_of(name);
        return source->protocols ||
               el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s: a stream's URL starts with rtsp, rtmp, http, https, srt, udp or tcp",
                       name);
    }
    const el_str given = el_str_of(name);
    const bool device = el_str_starts(given, "/dev/video") || el_str_starts(given, "/dev/v4l/");
    if (!device && !el_str_is(given, "camera") && !el_str_starts(given, "camera:"))
        return open_file(source, err); /* for its error message */
    source->kind = WATCH_CAMERA;
    return el_camera_words(source->camera,
                           device ? name : name + el_min(given.size, strlen("camera:")),
                           &source->arena, err);
}

/* ---- ffmpeg ---- */

static bool is_http(const watch_source *source)
{
    return source->protocols && el_str_starts(el_str_of(source->name), "http");
}

static void add_input(el_words *words, watch_source *source, const char *seek_time)
{
    if (source->kind == WATCH_CAMERA) {
        el_add_words(words, source->camera);
        return;
    }
    if (source->kind == WATCH_FILE) {
        if (source->part.from > 0)
            EL_ADD_WORDS(words, "-copyts");
        if (seek_time)
            EL_ADD_WORDS(words, EL_FFMPEG_SEEK(seek_time));
        EL_ADD_WORDS(words, EL_FFMPEG_FILE(source->format));
        return;
    }
    if (source->is_mjpeg_camera) /* it has no clock, and FFmpeg would assume 25 frames a second */
        EL_ADD_WORDS(words, "-use_wallclock_as_timestamps", "1");
    if (el_str_starts(el_str_of(source->name),
                      "rtsp")) /* UDP loses packets, and firewalls stop it */
        EL_ADD_WORDS(words, "-rtsp_flags", "prefer_tcp");
    /* By default FFmpeg probes a stream for five seconds, while frames pile up. */
    EL_ADD_WORDS(words, "-analyzeduration", "1000000", "-protocol_whitelist",
                 source->protocols ? source->protocols : "pipe", "-i",
                 source->protocols ? source->name : "pipe:0");
}

/* Rounding up takes the last frame at or before each time, and so waits for no later one. */
static void put_filter(el_buffer *out, const watch_source *source)
{
    const double from = source->part.from;
    if (source->kind == WATCH_FILE && from > 0)
        el_putf(out, "setpts=PTS-(%s)/TB", el_decimals(source->stream.start + from, 6).text);
    else
        el_putf(out, "setpts=PTS-STARTPTS-%s/TB", el_decimals(from, 6).text);
    el_putf(out, ",fps=%zu:round=up%s", source->rate, from > 0 ? ":start_time=0" : "");
    el_putf(out, ",scale='if(gt(abs(sar-1),0.01),round(iw*sar),iw)':ih:flags=bicubic,format=%s",
            el_pixel_format_of(&source->stream));
}

static bool start_ffmpeg(watch_source *source, el_error *err)
{
    const el_video_part part = source->part;
    const bool is_file = source->kind == WATCH_FILE;
    const double seek =
        is_file ? el_seek_time(&source->stream, source->format, source->stream.start + part.from)
                : 0;
    const el_figure seek_time = el_decimals(seek, 3);
    const el_figure frames =
        el_decimals(ceil((part.to - part.from) * (double)source->rate - 1e-9), 0);
    char stream[24] = "0:V:0";
    el_words words = {.count = 0};
    el_buffer filter = {0};
    put_filter(&filter, source);
    if (is_file)
        snprintf(stream, sizeof stream, "0:%zu", source->stream.index);
    /* Only its first messages say what an HTTP server has sent. */
    const bool is_unknown = is_http(source) && !source->is_mjpeg_camera;
    EL_ADD_WORDS(&words, "ffmpeg", "-v", is_unknown ? "repeat+level+info" : "error", "-hide_banner",
                 "-nostats", "-nostdin", EL_FFMPEG_BOUNDS);
    add_input(&words, source, seek > 0 ? seek_time.text : NULL);
    if (part.to > 0)
        EL_ADD_WORDS(&words, "-frames:v", frames.text);
    EL_ADD_WORDS(&words, "-map", stream, "-vf", el_buffer_str(&filter).data, "-threads", "1",
                 "-c:v", "pam", "-f", "image2pipe", "-flush_packets", "1", "pipe:1");
    const el_command command = {.words = words.items,
                                .input = source->file,
                                .shares_input = source->kind == WATCH_PIPE,
                                .stop = source->stop};
    const bool ok = el_buffer_ok(&filter, err) && el_ffmpeg_start(&source->ffmpeg, &command, err);
    el_buffer_free(&filter);
    return ok;
}

bool watch_source_start(watch_source *source, size_t rate, el_stop stop, el_error *err)
{
    const el_video_input input = {.file = source->file, .format = source->format, .stop = stop};
    source->rate = rate;
    source->stop = stop;
    if (source->file && !el_probe_stream(&source->stream, &input, err))
        return el_fail_in(err, "%s", source->name);
    if (source->stream.transfer != EL_SDR) {
        source->tones = el_tone_map_new(source->stream.transfer);
        if (!source->tones)
            return el_fail_memory(err);
    }
    return start_ffmpeg(source, err);
}

/* Reads a PAM header, whose seven lines start "P7\nWIDTH 640\nHEIGHT 480\n". The frame's size stays
 * 0 at the end of the output. */
static bool read_header(const watch_source *source, watch_frame *frame, el_error *err)
{
    char text[128] = "";
    size_t size = 0, got = 1;
    for (int lines = 0; lines < 7 && got && size + 1 < sizeof text; size += got) {
        if (!el_process_read(source->ffmpeg, text + size, 1, &got, err))
            return false;
        lines += text[size] == '\n';
    }
    if (!got)
        return true;
    const char *width = strstr(text, "WIDTH "), *height = strstr(text, "HEIGHT ");
    frame->width = width ? strtoul(width + strlen("WIDTH "), NULL, 10) : 0;
    frame->height = height ? strtoul(height + strlen("HEIGHT "), NULL, 10) : 0;
    return el_check_size((el_size){frame->width, frame->height}, EL_MAX_FRAME_PIXELS, err);
}

/* Starts again with the wall clock if the stream has proved to be an MJPEG camera's. That clock
 * would spoil any other stream, and asking first would use up a URL that works once. */
static bool read_first_header(watch_source *source, watch_frame *frame, el_error *err)
{
    if (!read_header(source, frame, err))
        return false;
    if (!is_http(source) ||
        !el_str_contains(el_process_messages(source->ffmpeg), "Input #0, mpjpeg"))
        return true;
    el_process_close(source->ffmpeg);
    source->ffmpeg = NULL;
    source->is_mjpeg_camera = true;
    *frame = (watch_frame){0};
    if (!start_ffmpeg(source, err))
        return false;
    el_process_allow(source->ffmpeg, FRAME_TIMEOUT_SECONDS);
    return read_header(source, frame, err);
}

static bool check_end(const watch_source *source, el_error *err)
{
    const eligo_status status =
        source->kind == WATCH_FILE || source->kind == WATCH_PIPE ? ELIGO_ERR_MEDIA : ELIGO_ERR_IO;
    bool succeeded;
    if (!el_process_wait(source->ffmpeg, &succeeded, err))
        return false;
    if (el_str_contains(el_process_messages(source->ffmpeg), "matches no streams"))
        return el_fail_media(err, "it has no picture: it holds no video, only audio or text");
    if (succeeded && !source->frames && source->part.from > 0)
        return el_fail_media(err, "the part starts at %s s, which is not before the video's end",
                             el_significant(source->part.from, 6).text);
    return (succeeded && source->frames) ||
           el_ffmpeg_fail(source->ffmpeg, status,
                          source->frames ? "the video broke off" : "no frame could be read", err);
}

static bool read_frame(watch_source *source, watch_frame *frame, el_error *err)
{
    size_t got = 0;
    const bool has_header =
        source->frames ? read_header(source, frame, err) : read_first_header(source, frame, err);
    if (!has_header)
        return false;
    const size_t bytes = el_pixel_bytes_of(&source->stream) * frame->width * frame->height;
    uint8_t *rgb = el_new(bytes, 1);
    const bool ok =
        (rgb || el_fail_memory(err)) && el_process_read(source->ffmpeg, rgb, bytes, &got, err);
    if (ok && got && got == bytes) {
        if (source->tones)
            el_tone_map_apply(source->tones, rgb, frame->width * frame->height);
        if (source->stream.has_alpha)
            el_flatten(rgb, (el_size){frame->width, frame->height});
        frame->rgb = rgb;
        frame->number = source->frames++;
        return true;
    }
    free(rgb);
    return ok && check_end(source, err);
}

bool watch_source_read(watch_source *source, watch_frame *frame, el_error *err)
{
    *frame = (watch_frame){0};
    el_process_allow(source->ffmpeg, FRAME_TIMEOUT_SECONDS);
    if (read_frame(source, frame, err))
        return true;
    if (err->status == ELIGO_ERR_DEADLINE)
        el_error_set(err, ELIGO_ERR_IO, "no frame has come for %d s", FRAME_TIMEOUT_SECONDS);
    return el_fail_in(err, "%s", el_input_name(source->name));
}

void watch_source_close(watch_source *source)
{
    el_process_close(source->ffmpeg);
    el_file_close(source->file);
    free(source->tones);
    el_arena_free(&source->arena);
}
