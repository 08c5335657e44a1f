#include "workbench/eval/saving.h"

#include <string.h>

#include "base/file.h"
#include "workbench/finished.h"

#define SET_ASIDE ".old"

static const char *const changes[EV_BOUND_PARTS] = {
    "the cases, their questions or their labels have", "--orders has",
    "the model or its settings have"};

static bool write_to(el_output *to, el_str text, el_error *err)
{
    return to->descriptor < 0 || el_output_write(to, text.data, text.size, err);
}

static bool write_line(ev_saver *s, el_error *err)
{
    const bool ok = el_buffer_ok(&s->line, err) &&
                    write_to(&s->file, el_buffer_str(&s->line), err) &&
                    write_to(&s->echo, el_buffer_str(&s->line), err);
    if (ok && !s->run->ended)
        ev_add_to_checksum(s->run, (el_str){s->line.data, s->line.size - 1});
    el_buffer_cut(&s->line, 0);
    return ok;
}

/* ---- An earlier run ---- */

typedef struct {
    ev_run run;
    el_buffer text; /* its lines, up to the first that is torn or damaged */
} earlier;

static bool read_earlier(earlier *e, const char *path, el_error *err)
{
    size_t size = 0;
    if (el_path_is_regular(path) && !el_read_file(&e->text, path, SIZE_MAX, err))
        return false;
    for (const char *end; size < e->text.size; size = (size_t)(end - e->text.data) + 1) {
        const char *start = e->text.data + size;
        el_error fault;
        end = memchr(start, '\n', e->text.size - size);
        if (end && ev_read_line(&e->run, (el_str){start, (size_t)(end - start)}, &fault))
            continue;
        if (end && fault.status == ELIGO_ERR_MEMORY)
            return el_fail_memory(err);
        e->run.is_untouched = false;
        break;
    }
    el_buffer_cut(&e->text, size);
    return true;
}

static void free_earlier(earlier *e)
{
    ev_run_free(&e->run);
    el_buffer_free(&e->text);
    *e = (earlier){0};
}

/* The first part that differs, or EV_BOUND_PARTS. */
static ev_bound_part find_change(const ev_run *a, const ev_run *b)
{
    ev_bound_part part = 0;
    while (part < EV_BOUND_PARTS && el_str_equal(a->binding[part], b->binding[part]))
        part++;
    return part;
}

/* The earlier run takes the new one's place. */
static bool adopt(ev_saver *s, earlier *e, el_error *err)
{
    const ev_run unused = *s->run;
    *s->run = e->run;
    e->run = unused;
    return write_to(&s->echo, el_buffer_str(&e->text), err);
}

/* ---- Beginning ---- */

static bool begin_anew(ev_saver *s, el_error *err)
{
    ev_put_header(&s->line, s->run);
    return write_line(s, err);
}

static bool open_partial(ev_saver *s, el_error *err)
{
    bool held;
    el_output_close(&s->file);
    if (!el_make_parents(s->partial, err) || !el_output_open(&s->file, s->partial, err) ||
        !el_output_try_lock(&s->file, &held, err))
        return false;
    el_copy_permissions(s->partial, s->path);
    return held || el_fail(err, ELIGO_ERR_IO, "%s: another run is writing it", s->path);
}

/* A script may run the same command again without --resume, so that is not refused. */
static bool set_aside(ev_saver *s, size_t cases, el_error *err)
{
    const char *aside = el_arena_format(&s->arena, "%s" SET_ASIDE, s->partial);
    if (!aside)
        return el_fail_memory(err);
    wb_notice(s->observer,
              "starting again; %zu cases of an unfinished run are now in %s. To go on from those, "
              "stop, rename it to %s, and give --resume",
              cases, aside, s->partial);
    return el_rename(s->partial, aside, err) && open_partial(s, err);
}

/* *found is whether the output holds this very run, finished. */
static bool adopt_finished(bool *found, ev_saver *s, el_error *err)
{
    earlier e = {0};
    bool ok = read_earlier(&e, s->path, err);
    *found = ok && e.run.is_untouched && !e.run.not_attempted &&
             find_change(&e.run, s->run) == EV_BOUND_PARTS;
    if (*found) {
        wb_notice(s->observer, "%s is finished already", s->path);
        ok = adopt(s, &e, err) && el_remove(s->partial, err);
        s->partial = NULL;
    }
    free_earlier(&e);
    return ok;
}

static bool begin_file(ev_saver *s, earlier *e, bool resume, el_error *err)
{
    bool finished = false;
    if (!open_partial(s, err) || !read_earlier(e, s->partial, err))
        return false;
    if (resume && e->run.count) {
        const ev_bound_part change = find_change(&e->run, s->run);
        if (change < EV_BOUND_PARTS)
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "%s changed since %s was begun, so it cannot be resumed; delete it to "
                           "start again",
                           changes[change], s->partial);
        return el_output_cut(&s->file, e->text.size, err) && adopt(s, e, err);
    }
    if ((resume && !adopt_finished(&finished, s, err)) ||
        (e->run.count && !set_aside(s, e->run.count, err)))
        return false;
    return finished || (el_output_cut(&s->file, 0, err) && begin_anew(s, err));
}

bool ev_saver_open(ev_saver *s, ev_run *run, ev_saving_settings settings,
                   const wb_observer *observer, el_error *err)
{
    *s = (ev_saver){.run = run, .observer = observer, .file.descriptor = -1, .echo.descriptor = -1};
    if (settings.echo && !el_output_open(&s->echo, "-", err))
        return false;
    if (!settings.output || wb_is_stream(settings.output))
        return (!settings.output || el_output_open(&s->file, settings.output, err)) &&
               begin_anew(s, err);
    earlier e = {0};
    s->path = wb_target_of(settings.output, &s->arena);
    s->partial = el_arena_format(&s->arena, "%s" WB_PARTIAL, s->path);
    const bool ok = (s->partial || el_fail_memory(err)) && begin_file(s, &e, settings.resume, err);
    free_earlier(&e);
    return ok;
}

void ev_saver_close(ev_saver *s)
{
    el_output_close(&s->file);
    el_output_close(&s->echo);
    el_buffer_free(&s->line);
    el_arena_free(&s->arena);
}

/* ---- Going on ---- */

bool ev_save_case(ev_saver *s, const ev_case *c, el_error *err)
{
    ev_put_case(&s->line, c);
    return write_line(s, err);
}

static bool put_in_place(ev_saver *s, el_error *err)
{
    earlier old = {0};
    const char *aside = el_arena_format(&s->arena, "%s" SET_ASIDE, s->partial);
    const bool ok =
        (aside || el_fail_memory(err)) && el_output_sync(&s->file, err) &&
        read_earlier(&old, s->path, err) &&
        wb_replace_finished(s->partial, s->path, old.run.is_untouched, s->observer, err) &&
        el_remove(aside, err);
    free_earlier(&old);
    return ok;
}

bool ev_saver_end(ev_saver *s, el_error *err)
{
    ev_run *run = s->run;
    const bool has_end = run->ended;
    run->ended = true;
    if (s->partial && run->not_attempted)
        return run->count ? el_output_sync(&s->file, err) : el_remove(s->partial, err);
    if (!has_end)
        ev_put_end(&s->line, run);
    return write_line(s, err) && (!s->partial || put_in_place(s, err));
}
