#include "app/watch/source.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/encoding.h"
#include "base/media/size.h"

enum { FRAME_TIMEOUT_SECONDS = 30 };

/* ---- Names ---- */

/* The protocol whitelist for a URL. A stream may refer to others of its own kind, as a playlist
 * does, but never to a local file. */
static const char *protocols_of(const char *url)
{
    static const struct {
        char start[8], protocols[32];
    } schemes[] = {{"rtsp", "rtsp,rtsps,rtp,udp,tcp,tls"},
                   {"rtmp", "rtmp,rtmps,tcp,tls"},
                   {"http", "http,https,tcp,tls,crypto"},
                   {"srt:", "srt"},
                   {"udp:", "udp"},
                   {"tcp:", "tcp"}};
    for (size_t i = 0; i < EL_COUNT(schemes); i++)
        if (el_str_starts(el_str_of(url), schemes[i].start))
            return schemes[i].protocols;
    return NULL;
}

static bool open_file(watch_source *source, el_error *err)
{
    if (!el_file_open(&source->file, source->name, err))
        return false;
    const el_str content = {(const char *)source->file->data, source->file->size};
    return (el_format_of(&source->format, content, err) &&
            (el_format_is_video(source->format) ||
             el_fail_media(err, "this is a photo; ask about it with `eligo ask --image`"))) ||
           el_fail_in(err, "%s", source->name);
}

bool watch_source_open(watch_source *source, const char *name, el_error *err)
{
    *source = (watch_source){.name = name};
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

#define ADD(...)                                  \
    do {                                          \
        const char *const more[] = {__VA_ARGS__}; \
        memcpy(words + count, more, sizeof more); \
        count += EL_COUNT(more);                  \
    } while (0)

bool watch_source_start(watch_source *source, size_t rate, el_stop stop, el_error *err)
{
    const char *words[40] = {NULL};
    size_t count = 0;
    char filter[96];
    /* Rounding up takes the last frame at or before each time, and so waits for no later one. */
    snprintf(filter, sizeof filter, "setpts=PTS-STARTPTS,fps=%zu:round=up,format=rgb24", rate);
    ADD("ffmpeg", "-v", "error", "-nostdin", EL_FFMPEG_BOUNDS);
    if (source->kind == WATCH_FILE)
        ADD(EL_FFMPEG_FILE(source->format));
    else if (source->kind == WATCH_CAMERA)
        for (const char *const *word = source->camera; *word; word++)
            ADD(*word);
    else /* by default FFmpeg probes a stream for five seconds, while frames pile up */
        ADD("-analyzeduration", "1000000", "-protocol_whitelist",
            source->protocols ? source->protocols : "pipe", "-i",
            source->protocols ? source->name : "pipe:0");
    ADD("-map", "0:V:0", "-vf", filter, "-threads", "1", "-c:v", "ppm", "-f", "image2pipe",
        "-flush_packets", "1", "pipe:1");
    assert(count < EL_COUNT(words)); /* a NULL ends them */
    const el_command command = {.words = words,
                                .input = source->file,
                                .shares_input = source->kind == WATCH_PIPE,
                                .stop = stop};
    return el_ffmpeg_start(&source->ffmpeg, &command, err);
}

/* Reads a PPM header, "P6\n<width> <height>\n255\n". The frame's size stays 0 at the end of the
 * output. */
static bool read_header(const watch_source *source, watch_frame *frame, el_error *err)
{
    char text[40] = "";
    size_t size = 0, got = 1;
    for (int lines = 0; lines < 3 && got && size + 1 < sizeof text; size += got) {
        if (!el_process_read(source->ffmpeg, text + size, 1, &got, err))
            return false;
        lines += text[size] == '\n';
    }
    if (!got)
        return true;
    char *rest;
    frame->width = strtoul(text + 2, &rest, 10);
    frame->height = strtoul(rest, NULL, 10);
    return el_check_size((el_size){frame->width, frame->height}, EL_MAX_FRAME_PIXELS, err);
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
    return (succeeded && source->frames) ||
           el_ffmpeg_fail(source->ffmpeg, status,
                          source->frames ? "the video broke off" : "no frame could be read", err);
}

static bool read_frame(watch_source *source, watch_frame *frame, el_error *err)
{
    size_t got = 0;
    if (!read_header(source, frame, err))
        return false;
    const size_t bytes = 3 * frame->width * frame->height;
    uint8_t *rgb = el_new(bytes, 1);
    const bool ok =
        (rgb || el_fail_memory(err)) && el_process_read(source->ffmpeg, rgb, bytes, &got, err);
    if (ok && got && got == bytes) {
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
    el_arena_free(&source->arena);
}
