#include "app/server/log.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "app/terminal/output.h"
#include "base/media/digest.h"
#include "base/media/format.h"
#include "base/store.h"
#include "base/system.h"
#include "kit/common/decision.h"
#include "kit/common/errors.h"
#include "kit/common/notices.h"
#include "kit/common/questions.h"

typedef struct {
    const char *path; /* the log's */
    const sv_record *record;
    el_arena arena;
    el_error *err;
} writer;

/* ---- Media ---- */

static const char *media_folder(const char *log_path, el_arena *arena)
{
    return el_arena_format(arena, "%s.media", log_path);
}

/* Stores a photo or clip under the hash of its content, so that it is stored once, and lists its
 * path relative to the log's folder. */
static bool put_file(el_buffer *list, writer *w, const eligo_medium *medium)
{
    char hex[2 * sizeof(el_digest) + 1];
    el_str content;
    el_digest digest;
    el_format format;
    content.data = eligo_medium_bytes(medium, &content.size);
    if (!el_format_of(&format, content, w->err) ||
        !el_digest_of(&digest, el_str_of(""), content, w->err))
        return false;
    el_digest_hex(hex, &digest, sizeof digest);
    const char *folder = media_folder(w->path, &w->arena);
    const char *path =
        folder ? el_arena_format(&w->arena, "%s/%s.%s", folder, hex, el_names_of(format)->ending)
               : NULL;
    if (!path)
        return el_fail_memory(w->err);
    el_put_json_comma(list);
    el_put_json_string(list, el_str_of(path + (el_path_name(w->path).data - w->path)));
    return el_path_stat(path, NULL) == EL_PATH_FILE ||
           (el_make_private_folder(folder, w->err) && el_replace_text(path, content, w->err));
}

static bool put_medium(el_buffer *list, writer *w, const eligo_medium *medium)
{
    if (!eligo_medium_frame_count(medium))
        return put_file(list, w, medium);
    bool ok = true;
    el_put_json_comma(list);
    el_put(list, "[");
    for (size_t i = 0; ok && i < eligo_medium_frame_count(medium); i++)
        ok = put_file(list, w, eligo_medium_frame(medium, i));
    el_put(list, "]");
    return ok;
}

static bool put_media(el_buffer *out, writer *w, bool videos)
{
    const eligo_request *request = w->record->request;
    bool ok = true;
    el_putf(out, ",\"%s\":[", videos ? "videos" : "images");
    for (size_t i = 0; ok && i < eligo_request_medium_count(request); i++)
        if (videos == eligo_medium_is_video(eligo_request_medium(request, i)))
            ok = put_medium(out, w, eligo_request_medium(request, i));
    el_put(out, "]");
    return ok;
}

/* ---- A line ---- */

/* Writes the request as the model read it, whichever API's format it came in. */
static bool put_request(el_buffer *out, writer *w)
{
    const eligo_request *request = w->record->request;
    eligo_error *error = NULL;
    char *state = NULL, *questions = NULL;
    bool ok = el_check(eligo_request_state(request, &state, &error), &error, w->err) &&
              el_check(eligo_request_questions(request, &questions, &error), &error, w->err);
    if (ok)
        el_putf(out, ",\"request\":{\"state\":%s,\"questions\":%s", state, questions);
    if (ok && eligo_request_medium_count(request))
        ok = put_media(out, w, false) && put_media(out, w, true);
    el_put(out, "}");
    eligo_string_free(state);
    eligo_string_free(questions);
    return ok;
}

static void put_time(el_buffer *out)
{
    struct timespec now;
    struct tm parts;
    char text[32];
    timespec_get(&now, TIME_UTC);
    el_utc(&parts, now.tv_sec);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    el_putf(out, ",\"time\":\"%s.%03ldZ\"", text, now.tv_nsec / 1000000);
}

static void put_chat(el_buffer *out, const sv_chat_record *chat)
{
    el_put(out, ",\"chat\":{");
    if (chat->route)
        el_put_member_text(out, "route", chat->route);
    if (chat->backend)
        el_put_member_text(out, "backend", chat->backend);
    el_put(out, "}");
}

static bool put_line(el_buffer *out, writer *w)
{
    const sv_record *r = w->record;
    el_putf(out, "{\"version\":%d", SV_LOG_VERSION);
    el_put_member_text(out, "id", r->id);
    if (r->entry.data) {
        el_put(out, ",\"entry\":");
        el_put_json_string(out, r->entry);
    }
    put_time(out);
    el_put_member_double(out, "seconds", round(r->seconds * 1e6) / 1e6);
    if (r->request && !put_request(out, w))
        return false;
    if (r->result) {
        el_put(out, ",\"reply\":");
        el_put_result(out, r->result);
        el_put_stages_and_fallback(out, r->result);
    } else {
        el_putf(out, ",\"error\":{\"status\":%u", r->status);
        el_put_member_text(out, "message", r->message);
        el_put(out, "}");
    }
    el_put_notices_member(out, r->notices);
    if (r->chat)
        put_chat(out, r->chat);
    el_put(out, "}\n");
    return el_buffer_ok(out, w->err);
}

/* The file is opened each time, so that it can be rotated by moving it. */
static bool append(const char *path, el_str text, el_error *err)
{
    el_output output;
    const bool opened = el_output_open_private(&output, path, err);
    const bool ok = opened && el_output_write(&output, text.data, text.size, err);
    if (opened && !ok)
        el_output_cut(&output, output.size, &(el_error){0});
    el_output_close(&output);
    return ok;
}

bool sv_log_write(sv_log *log, const sv_record *record)
{
    el_error err;
    el_buffer line = {0};
    writer w = {.path = log->path, .record = record, .err = &err};
    bool ok = put_line(&line, &w);
    el_arena_free(&w.arena);
    el_lock_take(&log->lock);
    ok = ok && append(log->path, el_buffer_str(&line), &err);
    if (!ok && !log->lost)
        cli_say("decisions are answered, but not logged: %s", err.message);
    if (ok && log->lost)
        cli_say("decisions are logged again; %" PRIu64 " were not", log->lost);
    log->lost = ok ? 0 : log->lost + 1;
    el_lock_drop(&log->lock);
    el_buffer_free(&line);
    return ok;
}

/* The permissions of what is there already are its owner's choice. */
static void warn_if_readable(const char *path)
{
    if (path && el_path_is_world_readable(path))
        cli_say("warning: every user of this machine can read %s, which holds what clients send; "
                "`chmod o-rwx` ends that",
                path);
}

bool sv_log_open(sv_log *log, const char *path, el_error *err)
{
    el_file *file = NULL;
    *log = (sv_log){.path = path};
    el_lock_init(&log->lock);
    if (!path)
        return true;
    if (el_path_is_regular(path) && !el_file_open(&file, path, err))
        return false;
    const el_str old = {file ? (const char *)file->data : "", file ? file->size : 0};
    const bool foreign = old.size && *old.data != '{';
    /* A power failure may have left half a line, which must not spoil the next. */
    const bool torn = old.size && !el_str_ends(old, "\n");
    el_file_close(file);
    if (foreign)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s is there already, and is no decision log",
                       path);
    el_arena arena = {0};
    warn_if_readable(path);
    warn_if_readable(media_folder(path, &arena));
    el_arena_free(&arena);
    return el_make_parents(path, err) && append(path, el_str_of(torn ? "\n" : ""), err);
}

void sv_log_close(sv_log *log)
{
    el_lock_destroy(&log->lock);
}
