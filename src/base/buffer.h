/* A growable string. An allocation failure is sticky, so a run of appends needs only one check. */
#ifndef EL_BUFFER_H
#define EL_BUFFER_H

#include "base/error.h"
#include "base/memory.h"

/* A zeroed el_buffer is empty. */
typedef struct {
    char *data; /* ends with NUL once anything has been added */
    size_t size, capacity;
    bool failed;
} el_buffer;

void el_put_str(el_buffer *buffer, el_str text);
void el_put(el_buffer *buffer, const char *text);
void el_put_char(el_buffer *buffer, char c);
void el_put_code_point(el_buffer *buffer, uint32_t code);
/* In the libraries, do not format floating point with this, since printf follows the locale. Use
 * number.h. */
void el_putf(el_buffer *buffer, const char *format, ...) EL_PRINTF(2, 3);

/* The text so far. Its data is never NULL, and ends with NUL. */
el_str el_buffer_str(const el_buffer *buffer);
/* Truncates the text to at most `size` bytes. */
void el_buffer_cut(el_buffer *buffer, size_t size);
/* False, with an error, if an append ran out of memory. */
bool el_buffer_ok(const el_buffer *buffer, el_error *err);
/* Moves the text to *out, which the caller frees. Leaves the buffer empty, even on failure. */
bool el_buffer_take(el_buffer *buffer, char **out, el_error *err);
void el_buffer_free(el_buffer *buffer);

/* Formatted text that lives as long as the arena. NULL when out of memory. */
char *el_arena_format(el_arena *arena, const char *format, ...) EL_PRINTF(2, 3);

#endif
