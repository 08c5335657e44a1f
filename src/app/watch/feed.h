/* A bounded queue of a source's frames, which a reader thread fills while the model works on
 * earlier ones. A "look" is one request about a window of frames. */
#ifndef WATCH_FEED_H
#define WATCH_FEED_H

#include <stdatomic.h>

#include "app/watch/source.h"
#include "base/thread.h"

enum { WATCH_MAX_FRAMES = 32 };

typedef struct {
    size_t rate;   /* frames a second */
    size_t window; /* frames per look */
    size_t step;   /* looks start at multiples of this; 2 keeps frames in the same pairs */
    bool all;      /* backpressure: no frame is dropped, and looks do not overlap */
} watch_pace;

typedef struct {
    watch_source *source;
    watch_pace pace;
    el_thread thread;
    atomic_bool closing;

    el_lock lock;
    watch_frame waiting[WATCH_MAX_FRAMES + 1]; /* oldest first */
    size_t count;
    bool ended;
    el_error failure; /* its status is ELIGO_OK if the source ended normally */
} watch_feed;

/* Close the feed even after a failure. */
bool watch_feed_start(watch_feed *feed, watch_source *source, watch_pace pace, el_error *err);

/* Waits until there are frames for a new look, and hands them over: at most a window's worth, since
 * older ones are dropped. The caller frees their pixels. *count is 0 at the end, and after an
 * interrupt. */
bool watch_feed_take(watch_feed *feed, watch_frame frames[WATCH_MAX_FRAMES], size_t *count,
                     el_error *err);

void watch_feed_close(watch_feed *feed);

#endif
