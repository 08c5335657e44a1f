/* A text file of any length, a line at a time, in any encoding that el_decode_text() takes. */
#ifndef EL_LINES_H
#define EL_LINES_H

#include "base/encoding.h"

typedef struct {
    const char *name; /* for messages */
    int descriptor;
    el_encoding encoding;
    el_buffer raw;
    size_t at; /* in `raw` */
    bool ended, after_cr;

    uint64_t bytes; /* that have been taken */
    bool crlf;
    bool foreign; /* it has a byte-order mark, or has proved not to be UTF-8 */

    /* The line at hand */
    size_t number;  /* from 1 */
    el_buffer line; /* UTF-8, without its end */
    bool damaged;   /* some of its bytes were no text, and stand as U+FFFD */
} el_lines;

/* "-" is standard input. Close it even after a failure. */
bool el_lines_open(el_lines *lines, const char *path, el_error *err);
void el_lines_close(el_lines *lines);

/* *got is false at the end. A line of over 64 MiB is an error. */
bool el_lines_next(el_lines *lines, bool *got, el_error *err);

/* False if the next line would have to wait for whoever writes to the pipe. */
bool el_lines_ready(const el_lines *lines);

#endif
