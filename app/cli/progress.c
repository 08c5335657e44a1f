#include "cli/progress.h"

#include <stdio.h>

#include "base/system.h"
#include "cli/columns.h"
#include "cli/output.h"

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
    const uint64_t left = (uint64_t)((double)(total - done) / rate + 0.99);
    el_put(line, ", ");
    cli_put_bytes(line, rate);
    el_put(line, "/s");
    if (done < total)
        el_putf(line, ", %u:%02u left", (unsigned)(left / 60), (unsigned)(left % 60));
}

int cli_show_progress(void *context, const char *model, uint64_t done, uint64_t total)
{
    cli_progress *p = context;
    const double now = el_now();
    const bool first = p->started == 0, terminal = el_is_terminal(stderr);
    el_buffer line = {0};
    if (first || done < p->first_done)
        *p = (cli_progress){now, 0, done};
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
