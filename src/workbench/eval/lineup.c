#include "workbench/eval/lineup.h"

#include <assert.h>

#include "base/process.h"

static ev_run *add_run(ev_lineup *lineup, const char *source)
{
    assert(lineup->count < EV_MAX_CANDIDATES);
    lineup->sources[lineup->count] = source;
    return &lineup->runs[lineup->count++];
}

bool ev_lineup_add_file(ev_lineup *lineup, const char *path, el_error *err)
{
    ev_run *run = add_run(lineup, path);
    return ev_read_file(run, path, err) &&
           (ev_check_complete(run, err) || el_fail_in(err, "%s", path));
}

/* ---- From a process ---- */

static bool take_lines(ev_run *run, el_buffer *text, el_process *process,
                       const wb_observer *observer, el_error *err)
{
    char block[256]; /* small, since a read waits until it is full */
    size_t got = sizeof block, start = text->size;
    while (got == sizeof block) {
        wb_progress(observer, run->count, -1);
        if (!el_process_read(process, block, sizeof block, &got, err))
            return false;
        el_put_str(text, (el_str){.data = block, .size = got});
        if (!el_buffer_ok(text, err))
            return false;
        for (size_t at = text->size - got; at < text->size; at++) {
            if (text->data[at] != '\n')
                continue;
            if (!ev_read_line(run, (el_str){.data = text->data + start, .size = at - start}, err))
                return false;
            start = at + 1;
        }
    }
    return true;
}

/* Passes on the process's notices. If it failed, its last message is the cause. */
static bool take_messages(ev_lineup *lineup, const el_process *process, bool failed,
                          const wb_observer *observer, el_error *err)
{
    el_str cause = el_str_of("it ended without a message, as when the system runs out of memory");
    for (el_str rest = el_process_messages(process); rest.size;) {
        const el_str line = el_str_next(&rest, '\n');
        const size_t prefix = el_str_starts(line, "eligo: ") ? strlen("eligo: ") : 0;
        const el_str message = {line.data + prefix, line.size - prefix};
        const size_t known = lineup->notices.count;
        if (failed && !rest.size)
            cause = message;
        else if (prefix && el_map_add(&lineup->notices, message, known) >= known)
            wb_notice(observer, "%.*s", (int)message.size, message.data);
    }
    return !failed || el_fail(err, ELIGO_ERR_IO, "%s: %.*s", lineup->sources[lineup->count - 1],
                              (int)cause.size, cause.data);
}

bool ev_lineup_add_process(ev_lineup *lineup, const char *model, const char *const *words,
                           const wb_observer *observer, el_error *err)
{
    ev_run *run = add_run(lineup, model);
    el_process *process = NULL;
    el_buffer text = {0};
    bool succeeded = false;
    const bool ok = el_process_start(&process, &(el_command){.words = words}, err) &&
                    take_lines(run, &text, process, observer, err) &&
                    el_process_wait(process, &succeeded, err) &&
                    take_messages(lineup, process, !(succeeded && run->ended), observer, err);
    el_process_close(process);
    el_buffer_free(&text);
    return ok;
}

/* ---- Names ---- */

static void find_shared_names(bool shared[EV_MAX_CANDIDATES], const ev_lineup *lineup)
{
    for (size_t i = 0; i < lineup->count; i++) {
        shared[i] = false;
        for (size_t j = 0; j < lineup->count; j++)
            shared[i] |= i != j && strcmp(lineup->runs[i].name, lineup->runs[j].name) == 0;
    }
}

bool ev_lineup_make_names_unique(ev_lineup *lineup, el_error *err)
{
    bool shared[EV_MAX_CANDIDATES];
    find_shared_names(shared, lineup);
    for (size_t i = 0; i < lineup->count; i++)
        if (shared[i])
            lineup->runs[i].name = lineup->sources[i];

    find_shared_names(shared, lineup);
    for (size_t i = 0; i < lineup->count; i++) {
        if (!shared[i])
            continue;
        const char *name = el_arena_format(&lineup->arena, "%s (%zu)", lineup->sources[i], i + 1);
        if (!name)
            return el_fail_memory(err);
        lineup->runs[i].name = name;
    }
    return true;
}

void ev_lineup_free(ev_lineup *lineup)
{
    for (size_t i = 0; i < lineup->count; i++)
        ev_run_free(&lineup->runs[i]);
    el_map_free(&lineup->notices);
    el_arena_free(&lineup->arena);
}
