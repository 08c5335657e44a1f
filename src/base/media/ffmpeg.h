/* Running the programs that decode for us: ffmpeg and ffprobe, and Poppler's for PDFs. */
#ifndef EL_FFMPEG_H
#define EL_FFMPEG_H

#include "base/buffer.h"
#include "base/media/format.h"
#include "base/process.h"

/* Arguments that make the video file on standard input the only input. The demuxer is forced, so a
 * file's content cannot make FFmpeg open another file. */
#define EL_FFMPEG_FILE(format) \
    "-protocol_whitelist", EL_INPUT_PROTOCOL, "-f", el_names_of(format)->demuxer, "-i", EL_INPUT_URL

/* Arguments that limit the decoder to EL_MAX_FRAME_PIXELS, whatever the header claims. */
#define EL_FFMPEG_BOUNDS "-max_pixels", "67108864"

/* Arguments that seek to a key frame before a time on the file's own clock, and drop no frame. */
#define EL_FFMPEG_SEEK(time) "-seek_timestamp", "1", "-noaccurate_seek", "-ss", time

/* A command's words, which end with NULL. Zeroed, it has none. */
typedef struct {
    const char *items[64];
    size_t count;
} el_words;

void el_add_words(el_words *words, const char *const *more);
#define EL_ADD_WORDS(words, ...) el_add_words(words, (const char *const[]){__VA_ARGS__, NULL})

/* As el_process_start(). If the program is missing, the error says how to install it. */
bool el_ffmpeg_start(el_process **process, const el_command *command, el_error *err);

/* One run of a program, whose whole output is kept. */
typedef struct {
    const char *const *words;
    const el_file *input;
    el_stop stop;
    size_t seconds, max_bytes;
    const char *subject; /* for messages, such as "the video" */
    bool is_strict;      /* any message is a failure, whatever its exit status */
} el_capture;

/* Fails with ELIGO_ERR_MEDIA if the program does, or passes a limit. Ctrl-C does not reach it:
 * whether to finish a request is the host's decision. */
bool el_capture_output(el_buffer *out, const el_capture *capture, el_error *err);

/* Fails with "<what>: <the reason that the program gave>". */
bool el_ffmpeg_fail(const el_process *process, eligo_status status, const char *what,
                    el_error *err);

#endif
