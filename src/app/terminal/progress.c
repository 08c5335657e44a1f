#include "app/terminal/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "base/system.h"

static void put_time_left(el_buffer *line, double seconds)
{
    const unsigned left = (unsigned)fmin(seconds + 0.99, 1e9), minutes = left / 60,
                   hours = minutes / 60;
    if (hours >= 48)
        el_putf(line, ", %u days left", (hours + 12) / 24);
    else if (hours)
        el_putf(line, ", %u h %u min left", hours, minutes % 60);
    else if (minutes)
        el_putf(line, ", %u min %u s left", minutes, left % 60);
    else
        el_putf(line, ", %u s left", left);
}

static void put_status(el_buffer *line, const char *model, uint64_t done, uint64_t total,
                       double rate)
{
    cli_put_shown(line, el_str_of(model), 20);
    el_put(line, " ");
    cli_put_bar(line, (double)done / (double)total, 14);
    el_put(line, " ");
    cli_put_bytes(line, (double)done);
    el_put(line, " of ");
    cli_put_bytes(line, (double)total);
    if (rate < 1e3)
        return;
    el_put(line, ", ");
    cli_put_bytes(line, rate);
    el_put(line, "/s");
    if (done < total)
        put_time_left(line, (double)(total - done) / rate);
}

int cli_show_progress(void *context, const char *model, uint64_t done, uint64_t total)
{
    cli_progress *p = context;
    const double now = el_now();
    const bool first = p->started == 0, terminal = el_is_terminal(stderr);
    el_buffer line = {0};
    if (first || done < p->first_done)
        *p = (cli_progress){.started = now, .first_done = done};
    if (!terminal && first) {
        cli_put_bytes(&line, (double)total);
        cli_say("downloading %s (%s)", model, el_buffer_str(&line).data);
    } else if (terminal && (done == total || now - p->shown >= 0.1)) {
        const double seconds = now - p->started;
        put_status(&line, model, done, total,
                   seconds > 0.2 ? (double)(done - p->first_done) / seconds : 0);
        fprintf(stderr, "\r%s\033[K%s", el_buffer_str(&line).data, done == total ? "\n" : "");
        p->shown = now;
    }
    if (done == total)
        *p = (cli_progress){0};
    el_buffer_free(&line);
    return 0;
}

static void put_count(el_buffer *line, const cli_counter *counter, uint64_t done, double share)
{
    const cli_progress *p = &counter->progress;
    const double seconds = el_now() - p->started, count = (double)(done - p->first_done);
    el_putf(line, "%" PRIu64 " %s", done, counter->noun);
    if (share >= 0)
        el_putf(line, " (%.0f%%)", floor(100 * share));
    if (count >= seconds && count > 0)
        el_putf(line, ", %.1f %s a second", count / seconds, counter->noun);
    else if (count > 0)
        el_putf(line, ", %.1f s each", seconds / count);
    if (share > p->first_share && share < 1)
        put_time_left(line, seconds * (1 - share) / (share - p->first_share));
}

/* A log gets a line after 5 s, and then ever more rarely, down to one a minute. */
static bool is_line_due(const cli_progress *p, double now)
{
    const double last = fmax(p->shown, p->started);
    return now - last >= fmin(fmax(last - p->started, 5), 60);
}

static void show_count(void *context, uint64_t done, double share)
{
    cli_counter *counter = context;
    cli_progress *p = &counter->progress;
    const double now = el_now();
    const bool terminal = el_is_terminal(stderr);
    el_buffer line = {0};
    if (p->started == 0)
        *p = (cli_progress){.started = now, .first_done = done, .first_share = share};
    if (terminal ? counter->hidden || now - p->shown < 0.1 : !is_line_due(p, now))
        return;
    if (terminal && share >= 0)
        cli_put_bar(&line, share, 20);
    el_put(&line, terminal ? " " : "done: ");
    put_count(&line, counter, done, share);
    if (terminal)
        fprintf(stderr, "\r%s\033[K", el_buffer_str(&line).data);
    else
        cli_say("%s", el_buffer_str(&line).data);
    counter->is_drawn = terminal;
    p->shown = now;
    el_buffer_free(&line);
}

/* A notice would otherwise run on from the counter's line. */
static void show_notice(void *context, const char *message)
{
    cli_end_count(context);
    cli_say("%s", message);
}

static void begin_count(void *context, const char *noun)
{
    cli_counter *counter = context;
    counter->noun = noun;
    counter->progress = (cli_progress){0};
}

wb_observer cli_observer(cli_counter *counter)
{
    return (wb_observer){.notice = show_notice,
                         .progress = show_count,
                         .begin = counter ? begin_count : NULL,
                         .context = counter};
}

void cli_end_count(const cli_counter *counter)
{
    if (counter && counter->is_drawn)
        fputs("\r\033[K", stderr);
}
