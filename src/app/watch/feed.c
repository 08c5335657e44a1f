#include "app/watch/feed.h"

#include <assert.h>
#include <string.h>

#include "app/terminal/interrupt.h"
#include "base/system.h"

static const double SECONDS_BETWEEN_CHECKS = 0.05;

static bool is_closing(void *feed)
{
    return ((watch_feed *)feed)->closing;
}

static void remove_oldest(watch_feed *feed, size_t count)
{
    assert(count <= feed->count);
    feed->count -= count;
    memmove(feed->waiting, feed->waiting + count, feed->count * sizeof *feed->waiting);
}

static void drop_a_step(watch_feed *feed)
{
    for (size_t i = 0; i < feed->pace.step; i++)
        free(feed->waiting[i].rgb);
    remove_oldest(feed, feed->pace.step);
}

/* With `all`, waits for room in the queue. Otherwise waits until the frame is due, which plays a
 * file in real time, and drops the oldest frames if the queue is full. */
static void enqueue(watch_feed *feed, watch_frame frame)
{
    const watch_pace *pace = &feed->pace;
    el_lock_take(&feed->lock);
    while (!feed->closing && (pace->all ? feed->count == pace->window : el_now() < frame.shown_at))
        el_lock_wait_for(&feed->lock, pace->all ? 1 : frame.shown_at - el_now());
    if (feed->count + 1 == pace->window + pace->step)
        drop_a_step(feed);
    feed->waiting[feed->count++] = frame;
    el_lock_notify(&feed->lock);
    el_lock_drop(&feed->lock);
}

static void read_all(void *context)
{
    watch_feed *feed = context;
    const bool played = feed->source->kind == WATCH_FILE && !feed->pace.all;
    el_error failure = {0};
    watch_frame frame;
    double start = 0;
    while (watch_source_read(feed->source, &frame, &failure) && frame.rgb) {
        if (frame.number == 0)
            start = el_now();
        frame.shown_at = played ? start + (double)frame.number / (double)feed->pace.rate : el_now();
        enqueue(feed, frame);
    }
    el_lock_take(&feed->lock);
    feed->ended = true;
    feed->failure = failure;
    el_lock_notify(&feed->lock);
    el_lock_drop(&feed->lock);
}

bool watch_feed_start(watch_feed *feed, watch_source *source, watch_pace pace, el_error *err)
{
    assert(pace.window <= WATCH_MAX_FRAMES && (pace.step == 1 || pace.step == 2));
    *feed = (watch_feed){.source = source, .pace = pace};
    el_lock_init(&feed->lock);
    return watch_source_start(source, pace.rate, (el_stop){is_closing, feed}, err) &&
           el_thread_start(&feed->thread, read_all, feed, err);
}

bool watch_feed_take(watch_feed *feed, watch_frame frames[WATCH_MAX_FRAMES], size_t *count,
                     el_error *err)
{
    const watch_pace *pace = &feed->pace;
    el_lock_take(&feed->lock);
    while (!cli_interrupted() && !feed->ended &&
           feed->count < (pace->all ? pace->window : pace->step))
        el_lock_wait_for(&feed->lock, SECONDS_BETWEEN_CHECKS);
    if (feed->ended && feed->count > pace->window) /* the last frame has no partner to wait for */
        drop_a_step(feed);
    if (cli_interrupted())
        *count = 0;
    else if (feed->ended)
        *count = feed->count;
    else
        *count = feed->count / pace->step * pace->step;
    memcpy(frames, feed->waiting, *count * sizeof *frames);
    remove_oldest(feed, *count);
    const bool failed = !*count && !cli_interrupted() && feed->failure.status != ELIGO_OK;
    if (failed)
        *err = feed->failure;
    el_lock_notify(&feed->lock);
    el_lock_drop(&feed->lock);
    return !failed;
}

void watch_feed_close(watch_feed *feed)
{
    el_lock_take(&feed->lock);
    feed->closing = true;
    el_lock_notify(&feed->lock);
    el_lock_drop(&feed->lock);
    el_thread_join(&feed->thread);
    for (size_t i = 0; i < feed->count; i++)
        free(feed->waiting[i].rgb);
    el_lock_destroy(&feed->lock);
}
