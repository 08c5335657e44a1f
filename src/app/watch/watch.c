/* eligo watch */
#include <assert.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/part_flags.h"
#include "app/commands/rules_flag.h"
#include "app/commands/session.h"
#include "app/terminal/interrupt.h"
#include "app/terminal/output.h"
#include "app/watch/feed.h"
#include "app/watch/hook.h"
#include "app/watch/timeline.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "kit/common/state.h"

static const cli_flag flags[] = {
    {"window", CLI_ONE_VALUE, "SECONDS", "how far back a look goes; 4 by default"},
    {"frame", CLI_SWITCH, "", "look at the newest frame alone, as a photo"},
    {"all", CLI_SWITCH, "", "walk the whole video, window by window, and skip nothing"},
    {"fps", CLI_ONE_VALUE, "N", "frames taken a second; 2 by default, and 10 for a live --frame"},
    {"run", CLI_ONE_VALUE, "PROGRAM",
     "with --rules: start it with the queue, whenever that changes"},
    {NULL}};

typedef struct {
    const cli_args *args;
    cli_session session;
    cli_request request;
    watch_pace pace;
    el_video_part part;

    /* The frames of the last look, which the next may share */
    eligo_medium *frames[2 * WATCH_MAX_FRAMES];
    size_t count, end; /* `end` is the number of the frame after them */
    double shown_at;   /* of the newest frame */
    size_t looks;
    rl_queues queues;
    const char *queue; /* of the last look */
    bool failing;      /* a stage failed in the last look */
} watcher;

static bool read_pace(watch_pace *pace, const cli_args *args, el_error *err)
{
    const bool single_frame = cli_value(args, "frame"), all = cli_value(args, "all");
    size_t seconds = 4, rate = single_frame && !all ? 10 : 2;
    if (single_frame && cli_value(args, "window"))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "give either --frame or --window, not both");
    if (!cli_count(&seconds, args, "window", WATCH_MAX_FRAMES, err) ||
        !cli_count(&rate, args, "fps", 60, err))
        return false;
    if (single_frame)
        *pace = (watch_pace){.rate = rate, .window = 1, .step = 1, .all = all};
    else
        *pace = (watch_pace){
            .rate = rate, .window = el_round_up(seconds * rate, 2), .step = 2, .all = all};
    if (!single_frame && pace->window != seconds * rate && pace->window <= WATCH_MAX_FRAMES)
        cli_say("frames go in pairs, so a look covers %.3g s", (double)pace->window / (double)rate);
    return pace->window <= WATCH_MAX_FRAMES ||
           el_fail(
               err, ELIGO_ERR_ARGUMENT,
               "%zu s at %zu frames a second are %zu frames, and a look takes %d at most; lower "
               "--window or --fps",
               seconds, rate, seconds * rate, WATCH_MAX_FRAMES);
}

static void drop_oldest(watcher *w, size_t count)
{
    assert(count <= w->count);
    for (size_t i = 0; i < count; i++)
        eligo_medium_free(w->frames[i]);
    w->count -= count;
    memmove(w->frames, w->frames + count, w->count * sizeof(eligo_medium *));
}

/* Slides the window over the new frames, and frees their pixels. */
static bool advance(watcher *w, const watch_frame *frames, size_t count, el_error *err)
{
    eligo_error *error = NULL;
    bool ok = true;
    if (w->pace.all || frames->number != w->end)
        drop_oldest(w, w->count);
    for (const watch_frame *f = frames; f < frames + count; f++) {
        ok = ok && el_check(eligo_medium_from_rgb(&w->frames[w->count++], f->rgb, f->width,
                                                  f->height, 0, &error),
                            &error, err);
        w->end = f->number + 1;
        w->shown_at = f->shown_at;
        free(f->rgb);
    }
    if (w->count > w->pace.window)
        drop_oldest(w, el_round_up(w->count - w->pace.window, w->pace.step));
    return ok;
}

static bool make_request(eligo_request **request, const watcher *w, el_error *err)
{
    eligo_error *error = NULL;
    eligo_medium *clip = NULL;
    const bool ok =
        (w->pace.window == 1 || el_check(eligo_medium_from_frames(&clip, w->frames, w->count,
                                                                  (double)w->pace.rate, &error),
                                         &error, err)) &&
        el_request_of_state(request, eligo_request_question_set(w->request.parsed),
                            w->request.state, clip ? &clip : w->frames, 1, err);
    eligo_medium_free(clip);
    return ok;
}

/* Prints one look's result, or with rules only one that changes the queue. `previous_end` is the
 * frame at which the look before ended. */
static bool report(watcher *w, const eligo_result *result, size_t previous_end, double start,
                   el_error *err)
{
    const size_t first = w->end - w->count;
    const double rate = (double)w->pace.rate, now = el_now();
    watch_look shown = {.number = ++w->looks,
                        .from = w->part.from + (double)first / rate,
                        .to = w->part.from + (double)w->end / rate,
                        .skipped = first > previous_end ? (double)(first - previous_end) / rate : 0,
                        .lag = now - (w->pace.all ? start : w->shown_at),
                        .seconds = now - start,
                        .decider = w->session.decider,
                        .result = result,
                        .has_rules = w->queues.count};
    const char *fallback = eligo_result_fallback(result);
    el_buffer line = {0};
    if (fallback && !w->failing)
        cli_say("a stage failed: %s", fallback);
    w->failing = fallback != NULL;
    if (shown.has_rules &&
        !rl_queue_of_result(&shown.queue, &w->queues, result, w->request.state, err))
        return false;
    if (shown.has_rules && shown.number > 1 && !strcmp(shown.queue ? shown.queue : "", w->queue))
        return true;
    w->queue = shown.queue ? shown.queue : "";
    if (cli_wants_json(w->args))
        watch_put_json(&line, &shown);
    else
        watch_put_row(&line, &shown, w->pace.window == 1 || w->pace.rate != 2);
    const char *program = cli_value(w->args, "run");
    return cli_print_text(stdout, &line, err) && cli_flush(err) &&
           (!program || watch_run_hook(program, &shown, err));
}

static bool look(watcher *w, const watch_frame *frames, size_t count, el_error *err)
{
    const size_t previous_end = w->end;
    const double start = el_now();
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    bool ok = advance(w, frames, count, err) && make_request(&request, w, err);
    cli_cancel_on_interrupt(request);
    ok = ok && cli_session_answer(&w->session, request, &result, err) &&
         report(w, result, previous_end, start, err);
    cli_cancel_on_interrupt(NULL);
    eligo_result_free(result);
    eligo_request_free(request);
    return ok || cli_interrupted();
}

static bool keep_looking(watcher *w, watch_source *source, el_error *err)
{
    watch_feed feed;
    watch_frame frames[WATCH_MAX_FRAMES];
    size_t count = 1;
    cli_catch_interrupts();
    bool ok = watch_feed_start(&feed, source, w->pace, err);
    while (ok && count)
        ok = watch_feed_take(&feed, frames, &count, err) && (!count || look(w, frames, count, err));
    watch_feed_close(&feed);
    drop_oldest(w, w->count);
    /* With --all, an interrupt is a failure, so that partial output is not taken for the whole
     * video. */
    return ok && (!w->pace.all || !cli_interrupted() ||
                  el_fail(err, ELIGO_ERR_CANCELLED, "stopped before the end of the video"));
}

/* Sends a one-pixel request, to load the vision tower before playback starts, and to fail early if
 * the model has none. */
static bool warm_up(const watcher *w, el_error *err)
{
    static const char json[] = "{\"questions\":{\"q\":{\"type\":\"score\",\"criteria\":[0]}}}";
    eligo_error *error = NULL;
    eligo_medium *pixel = NULL;
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    bool ok =
        el_check(eligo_medium_from_rgb(&pixel, "rgb", 1, 1, 0, &error), &error, err) &&
        el_check(eligo_request_parse_with(&request, json, strlen(json), &pixel, NULL, 1, &error),
                 &error, err);
    eligo_request_set_max_pixels(request, 1);
    ok = ok && cli_session_answer(&w->session, request, &result, err);
    eligo_result_free(result);
    eligo_request_free(request);
    eligo_medium_free(pixel);
    return ok;
}

static bool open_decider(watcher *w, el_error *err)
{
    if (!cli_session_open_serial(&w->session, w->args, err))
        return false;
    const char *caveat =
        eligo_decider_caveat(w->session.decider, eligo_request_question_set(w->request.parsed));
    if (caveat)
        cli_say("%s", caveat);
    if (!cli_wants_json(w->args))
        cli_say_ignored(w->args, "confidence", "the timeline shows none; add --json");
    return warm_up(w, err);
}

static bool run(const cli_args *args, el_error *err)
{
    watcher w = {.args = args};
    watch_source source = {0};
    const bool ok =
        cli_session_begin(&w.session, args, NULL, err) && read_pace(&w.pace, args, err) &&
        cli_read_part(&w.part, args, err) &&
        (args->word_count ||
         el_fail(err, ELIGO_ERR_ARGUMENT,
                 "give a video file, a camera or a stream; see `eligo watch --help`")) &&
        cli_read_request_flags(&w.request, args, err) &&
        cli_read_rules(&w.queues, args, eligo_request_question_set(w.request.parsed), err) &&
        (w.queues.count || !cli_value(args, "run") ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "--run needs --rules, which say when to run it")) &&
        (watch_source_open(&source, args->words[0], w.part, err) || el_fail_input(err)) &&
        open_decider(&w, err) && keep_looking(&w, &source, err);
    watch_source_close(&source);
    rl_queues_close(&w.queues);
    cli_request_free(&w.request);
    cli_session_end(&w.session);
    return ok;
}

const cli_command cli_watch = {
    .name = "watch",
    .summary = "Keep answering about a video, a camera or a stream",
    .usage = "[-m MODEL] SOURCE QUESTION...",
    .details = "SOURCE is a video file, which is played in real time; "
               "`camera` or /dev/videoN; an rtsp, rtmp,\n"
               "http, srt, udp or tcp URL; or - for a stream on standard input. "
               "Whenever the model is free it\n"
               "looks at the latest seconds, so it never falls behind. Ctrl-C ends it.\n\n"
               "  eligo watch camera --noul \"Is anyone at the door?\"\n"
               "  eligo watch --all night.mp4 --questions alarms.yaml > looks.jsonl\n",
    .flags = {flags, cli_rules_flags, cli_part_flags, cli_state_flags, cli_question_flags,
              cli_model_flags, cli_option_flags},
    .max_words = 1,
    .run = run,
};
