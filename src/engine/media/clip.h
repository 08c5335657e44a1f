/* A video file, read through ffprobe and ffmpeg. */
#ifndef EL_CLIP_H
#define EL_CLIP_H

#include "base/process.h"
#include "engine/media/medium.h"

enum { EL_MAX_FRAMES = 768 }; /* the most that any model reads */

typedef struct {
    const el_medium *video;
    el_file *copy; /* for the programs to read, if the video lies in no file */
    el_stop stop;

    el_raster raster;
    size_t frame_count; /* as the container has it; the last few may not exist */
    size_t counted;     /* those that do, or 0 if the container states their number */
    double rate;
} el_clip;

/* Starts ffprobe or ffmpeg with the video as its input. Ctrl-C does not reach it: whether to finish
 * the request is the host's decision. */
bool el_clip_start(el_process **process, const el_clip *clip, const char *const *words,
                   el_error *err);

/* Learns its size and length, and decodes nothing. Close it even after a failure. */
bool el_clip_open(el_clip *clip, const el_medium *video, double max_seconds, el_stop stop,
                  el_error *err);
void el_clip_close(el_clip *clip);

/* Decodes the frames with these rising numbers, as upright pixels at the final size. If the video
 * ends before the last of them, *count becomes less. Release the frames even after a failure. */
bool el_clip_read(el_medium **frames, size_t *count, const el_clip *clip, const size_t *numbers,
                  const el_resizing *resizing, el_error *err);

#endif
