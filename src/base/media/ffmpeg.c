#include "base/media/ffmpeg.h"

#include <string.h>

bool el_ffmpeg_start(el_process **process, const el_command *command, el_error *err)
{
    if (el_process_start(process, command, err))
        return true;
    if (err->status != ELIGO_ERR_NOT_FOUND)
        return false;
    return el_fail(
        err, ELIGO_ERR_UNSUPPORTED,
        "reading video needs the program %s, which is not on the PATH; install FFmpeg "
        "with `sudo apt install ffmpeg`, `brew install ffmpeg` or `winget install ffmpeg`",
        command->words[0]);
}

/* A line may start with "[h264 @ 0x55d0c0] ", or with the name that we gave the input. */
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

bool el_ffmpeg_fail(const el_process *process, eligo_status status, const char *what, el_error *err)
{
    enum { MAX_LINES = 2 };
    el_str rest = el_process_messages(process);
    el_buffer reason = {0};
    /* The first lines give the cause, and the later ones its consequences. */
    for (int lines = 0; rest.size && lines < MAX_LINES; lines++) {
        const char *end = memchr(rest.data, '\n', rest.size);
        const size_t size = end ? (size_t)(end - rest.data) : rest.size;
        el_put(&reason, lines ? "; " : "");
        el_put_str(&reason, without_source((el_str){rest.data, size}));
        rest = end ? (el_str){end + 1, rest.size - size - 1} : (el_str){"", 0};
    }
    el_error_set(err, status, "%s%s%s", what, reason.size ? "; FFmpeg says: " : "",
                 el_buffer_str(&reason).data);
    el_buffer_free(&reason);
    return false;
}
