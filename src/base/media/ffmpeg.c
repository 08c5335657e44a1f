#include "base/media/ffmpeg.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

void el_add_words(el_words *words, const char *const *more)
{
    for (; *more; more++) {
        assert(words->count + 1 < EL_COUNT(words->items));
        words->items[words->count++] = *more;
    }
}

static bool is_popplers(const char *program)
{
    return el_str_starts(el_str_of(program), "pdf");
}

bool el_ffmpeg_start(el_process **process, const el_command *command, el_error *err)
{
    if (el_process_start(process, command, err))
        return true;
    if (err->status != ELIGO_ERR_NOT_FOUND)
        return false;
    const char *program = command->words[0];
    if (is_popplers(program))
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "reading a PDF needs the program %s, which is not on the PATH; install Poppler "
            "with `sudo apt install poppler-utils` or `brew install poppler`",
            program);
    return el_fail(
        err, ELIGO_ERR_UNSUPPORTED,
        "reading video, GIF, BMP or TIFF needs the program %s, which is not on the PATH; install "
        "FFmpeg "
        "with `sudo apt install ffmpeg`, `brew install ffmpeg` or `winget install ffmpeg`",
        program);
}

/* A line may start with "[h264 @ 0x55d0c0] " or "[error] ", or with the name that we gave the
 * input.
 */
static el_str without_source(el_str line)
{
    static const char input[] = EL_INPUT_URL ": ";
    const char *bracket = el_str_starts(line, "[") ? memchr(line.data, ']', line.size) : NULL;
    size_t skip = 0;
    if (el_str_starts(line, input))
        skip = strlen(input);
    else if (bracket)
        skip = el_min((size_t)(bracket - line.data) + 2, line.size);
    return skip ? without_source((el_str){line.data + skip, line.size - skip}) : line;
}

/* With `-v level+info`, FFmpeg marks each line with its level. */
static bool is_minor(el_str line)
{
    return !line.size || el_str_contains(line, "[info]") || el_str_contains(line, "[warning]") ||
           el_str_starts(line, "Last message repeated");
}

static bool fail_as(const char *program, const el_process *process, eligo_status status,
                    const char *what, el_error *err)
{
    enum { MAX_LINES = 2 };
    el_buffer reason = {0};
    size_t lines = 0;
    /* The first lines give the cause, and the later ones its consequences. */
    for (el_str rest = el_process_messages(process); rest.size && lines < MAX_LINES;) {
        const el_str line = el_str_next(&rest, '\n');
        if (is_minor(line))
            continue;
        if (lines++)
            el_put(&reason, "; ");
        else
            el_putf(&reason, "; %s says: ", program);
        el_put_str(&reason, without_source(line));
    }
    el_error_set(err, status, "%s%s", what, el_buffer_str(&reason).data);
    el_buffer_free(&reason);
    return false;
}

bool el_ffmpeg_fail(const el_process *process, eligo_status status, const char *what, el_error *err)
{
    return fail_as("FFmpeg", process, status, what, err);
}

static bool read_all(el_buffer *out, el_process *process, const el_capture *c, el_error *err)
{
    char block[16384], what[64];
    bool succeeded;
    for (size_t got = sizeof block; got == sizeof block && !out->failed;) {
        if (!el_process_read(process, block, sizeof block, &got, err))
            return false;
        el_put_str(out, (el_str){block, got});
        if (out->size > c->max_bytes)
            return el_fail_over(err, ELIGO_ERR_MEDIA, c->max_bytes,
                                "%s is too large: %s gives over %zu MiB for it", c->subject,
                                *c->words, c->max_bytes >> 20);
    }
    if (!el_buffer_ok(out, err) || !el_process_wait(process, &succeeded, err))
        return false;
    snprintf(what, sizeof what, "%s cannot be read", c->subject);
    return (succeeded && !(c->is_strict && el_process_messages(process).size)) ||
           fail_as(is_popplers(*c->words) ? "Poppler" : "FFmpeg", process, ELIGO_ERR_MEDIA, what,
                   err);
}

bool el_capture_output(el_buffer *out, const el_capture *c, el_error *err)
{
    const el_command command = {
        .words = c->words, .input = c->input, .own_group = true, .stop = c->stop};
    el_process *process;
    if (!el_ffmpeg_start(&process, &command, err))
        return false;
    el_process_allow(process, (double)c->seconds);
    const bool ok = read_all(out, process, c, err);
    el_process_close(process);
    if (ok || err->status != ELIGO_ERR_DEADLINE)
        return ok;
    return el_fail_over(err, ELIGO_ERR_MEDIA, c->seconds, "%s did not read %s within %zu s",
                        *c->words, c->subject, c->seconds);
}
