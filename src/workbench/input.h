/* The bytes of a file or of standard input, unpacked if they are gzip. */
#ifndef WB_INPUT_H
#define WB_INPUT_H

#include "base/lines.h"

/* Zeroed, it can be closed. It must not move. */
typedef struct {
    const char *name; /* for messages */
    int descriptor;
    uint64_t size; /* of a regular file; otherwise 0 */
    struct wb_gzip *gzip;
    el_buffer start;   /* the first bytes of the content, to recognise it by; 4 or more if it has */
    size_t replayed;   /* how many of those have been read */
    uint64_t consumed; /* of the file's own bytes */
} wb_input;

/* "-" is standard input. Close it even after a failure. */
bool wb_input_open(wb_input *input, const char *path, el_error *err);
void wb_input_close(wb_input *input);

/* Read it in one of these two ways. `encoding` is as for el_lines_open_source(). */
bool wb_input_lines(el_lines *lines, wb_input *input, const char *encoding, el_error *err);
/* Appends all of it. Beyond `limit` bytes it fails with ELIGO_ERR_TOO_LONG. */
bool wb_input_whole(el_buffer *out, wb_input *input, size_t limit, el_error *err);

/* The path without a last ".gz". NULL when out of memory. */
const char *wb_without_gz(const char *path, el_arena *arena);

#endif
