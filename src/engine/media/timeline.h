/* When a video's frames are shown, going by its packets rather than by what its header claims. */
#ifndef EL_TIMELINE_H
#define EL_TIMELINE_H

#include "base/media/video_stream.h"

/* Zeroed, it is empty. Free `times`. */
typedef struct {
    double *times; /* rising, on the file's own clock */
    size_t count, capacity;
    size_t packets;    /* with those that are decoded and not shown */
    double start, end; /* of what is shown. A part's first frame may have begun earlier */
    bool has_jumps;    /* so the times are only a count at the stream's rate */
} el_timeline;

/* From what el_probe_packets() gives. Frames that an edit list hides are left out. */
bool el_timeline_read(el_timeline *timeline, el_str packets, const el_video_stream *stream,
                      el_format format, el_error *err);

/* Keeps what is shown between these times. Fails if that is nothing. `origin` is for the message.
 */
bool el_timeline_cut(el_timeline *timeline, double from, double to, double origin, el_error *err);

/* Frames a second from the first to the last, or 0 if there is one. */
double el_mean_rate(const el_timeline *timeline);

/* Whether each frame is within a quarter of a second of where a constant rate would put it. */
bool el_has_constant_rate(const el_timeline *timeline);

/* The frame that is on the screen at that time. */
size_t el_frame_at(const el_timeline *timeline, double time);

#endif
