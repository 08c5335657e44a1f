/* Where frames come from: a video file, a camera or a stream, through ffmpeg. */
#ifndef WATCH_SOURCE_H
#define WATCH_SOURCE_H

#include "base/media/ffmpeg.h"
#include "base/media/video_stream.h"
#include "base/program/program.h"

typedef enum { WATCH_FILE, WATCH_CAMERA, WATCH_STREAM, WATCH_PIPE } watch_source_kind;

typedef struct {
    const char *name; /* as it was given */
    watch_source_kind kind;
    el_file *file;
    el_format format;
    const char *protocols; /* FFmpeg's protocol whitelist, for a stream */
    el_video_part part;
    el_video_stream stream; /* of a file; otherwise zeroed */
    el_tone_map *tones;     /* NULL unless it is HDR */
    bool is_mjpeg_camera;

    size_t rate;
    el_stop stop;
    el_process *ffmpeg;
    size_t frames; /* read so far */
    const char *camera[EL_CAMERA_WORDS];
    el_arena arena;
} watch_source;

typedef struct {
    uint8_t *rgb;
    size_t width, height;
    size_t number;
    double shown_at; /* when it arrived, or was due, on the clock of el_now() */
} watch_frame;

/* Checks the name, and starts nothing. Close the source even after a failure. */
bool watch_source_open(watch_source *source, const char *name, el_video_part part, el_error *err);

/* Frame n will be the picture n / rate seconds into the part. */
bool watch_source_start(watch_source *source, size_t rate, el_stop stop, el_error *err);

/* Waits for the next frame. The caller frees frame->rgb, which is NULL after the last frame. */
bool watch_source_read(watch_source *source, watch_frame *frame, el_error *err);

void watch_source_close(watch_source *source);

#endif
