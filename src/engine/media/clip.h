/* A video file, read through ffprobe and ffmpeg, or an animated WebP through libwebp.
 *
 * Models choose frames by their numbers at a constant rate. A clip whose rate varies is given such
 * a rate, and each of its numbers stands for the frame that is on the screen at that time. */
#ifndef EL_CLIP_H
#define EL_CLIP_H

#include "engine/media/medium.h"
#include "engine/media/timeline.h"

enum { EL_MAX_FRAMES = 768 }; /* the most that any model reads */

typedef struct {
    const el_medium *video;
    el_file *copy; /* for the programs to read, if the video lies in no file */
    el_video_input input;
    el_video_stream stream;
    el_timeline timeline;
    bool varies;  /* its rate */
    bool by_time; /* ffmpeg finds the frames by their times, rather than by counting */

    el_raster raster;
    size_t frame_count; /* as the container has it; the last few may not exist */
    size_t counted;     /* those that do, or 0 if the container states their number */
    double rate;
} el_clip;

/* Learns its size and length, and decodes nothing. Close it even after a failure. */
bool el_clip_open(el_clip *clip, const el_medium *video, double max_seconds, el_stop stop,
                  el_error *err);
void el_clip_close(el_clip *clip);

/* Decodes the frames with these rising numbers, as upright pixels at the final size. If the video
 * ends before the last of them, *count becomes less. Release the frames even after a failure. */
bool el_clip_read(el_medium **frames, size_t *count, const el_clip *clip, const size_t *numbers,
                  const el_resizing *resizing, el_error *err);

/* ---- In animated_webp.c ---- */

/* Sets the clip's stream and timeline. */
bool el_webp_timeline(el_clip *clip, el_error *err);

/* Called with each wanted frame's RGBA pixels, which it may overwrite. */
typedef bool el_take_frame_fn(void *context, uint8_t *pixels, el_error *err);

/* `indices` rise, and count in the clip's timeline. */
bool el_webp_frames(const el_clip *clip, const size_t *indices, size_t count,
                    el_take_frame_fn *take, void *context, el_error *err);

#endif
