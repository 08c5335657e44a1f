/* Running the programs ffmpeg and ffprobe. */
#ifndef EL_FFMPEG_H
#define EL_FFMPEG_H

#include "base/media/format.h"
#include "base/process.h"

/* Arguments that make the video file on standard input the only input. The demuxer is forced, so a
 * file's content cannot make FFmpeg open another file. */
#define EL_FFMPEG_FILE(format)                                                                     \
    "-protocol_whitelist", EL_INPUT_PROTOCOL, "-f", (format) == EL_MP4 ? "mov" : "matroska", "-i", \
        EL_INPUT_URL

/* Arguments that limit the decoder to EL_MAX_FRAME_PIXELS, whatever the header claims. */
#define EL_FFMPEG_BOUNDS "-max_pixels", "67108864"

/* As el_process_start(). If the program is missing, the error says how to install it. */
bool el_ffmpeg_start(el_process **process, const el_command *command, el_error *err);

/* Fails with "<what>: <the reason that the program gave>". */
bool el_ffmpeg_fail(const el_process *process, eligo_status status, const char *what,
                    el_error *err);

#endif
