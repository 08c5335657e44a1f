/* Reads a text file of any length line by line, in any encoding that el_decode_text() accepts. */
#ifndef EL_LINES_H
#define EL_LINES_H

#include "base/encoding.h"

/* Bytes that do not come straight from a file, such as unpacked ones. */
typedef struct {
    /* *got is 0 only at the end. */
    bool (*read)(void *context, char *out, size_t size, size_t *got, el_error *err);
    bool (*would_wait)(const void *context);
    void *context;
} el_byte_source;

typedef struct {
    const char *name; /* for messages */
    int descriptor;
    el_byte_source source; /* takes the descriptor's place, unless it is zeroed */
    size_t max_line_bytes; /* 64 MiB, unless the caller changes it */
    el_encoding encoding;
    el_converter *converter; /* for an encoding that was named; `raw` then holds UTF-8 */
    el_buffer raw;
    size_t at; /* in `raw` */
    bool ended, after_cr;

    uint64_t bytes; /* of the file, consumed so far */
    bool crlf;
    bool foreign; /* it has a byte-order mark, or has proved not to be UTF-8 */

    /* The current line */
    size_t number;  /* from 1 */
    el_buffer line; /* UTF-8, without the line ending */
    bool legacy;    /* it was not Unicode, and was taken for Windows-1252 */
    bool damaged;   /* it had invalid bytes or NUL, which became U+FFFD */
} el_lines;

/* "-" is standard input. Close it even after a failure. */
bool el_lines_open(el_lines *lines, const char *path, el_error *err);
/* `encoding` is a name for iconv, or NULL. A byte-order mark overrules it, and then `converter`
 * stays NULL. */
bool el_lines_open_source(el_lines *lines, const char *name, el_byte_source source,
                          const char *encoding, el_error *err);
void el_lines_close(el_lines *lines);

/* *got is false at the end. A line over the limit is an error, after which a caller may set `at` to
 * `raw.size` and read on. */
bool el_lines_next(el_lines *lines, bool *got, el_error *err);

/* False if reading the next line would block, as on a pipe. */
bool el_lines_ready(const el_lines *lines);

#endif
