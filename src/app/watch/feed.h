/* A source's frames, read on a thread of their own while the model looks at earlier ones. */
#ifndef WATCH_FEED_H
#define WATCH_FEED_H

#include <stdatomic.h>

#include "app/watch/source.h"
#include "base/thread.h"

enum { WATCH_MAX_FRAMES = 32 };

typedef struct {
    size_t rate;   /* frames a second */
    size_t window; /* frames to a look */
    size_t step;   /* a look starts at a multiple of this many: 2 keeps the pairs the same */
    bool all;      /* the source waits for the looks, and none overlap */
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
    el_error failure; /* its status is ELIGO_OK if the source came to its own end */
} watch_feed;

/* Close the feed even after a failure. */
bool watch_feed_start(watch_feed *feed, watch_source *source, watch_pace pace, el_error *err);

/* Waits until there are frames for a new look, and hands over those that have come: at most a
 * window's worth, since older ones are dropped. *count is 0 at the end, and after an interrupt. */
bool watch_feed_take(watch_feed *feed, watch_frame frames[WATCH_MAX_FRAMES], size_t *count,
                     el_error *err);

void watch_feed_close(watch_feed *feed);

#endif
