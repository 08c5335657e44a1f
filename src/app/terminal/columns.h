/* Text in aligned columns, for a terminal. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include "base/json.h"

/* Appends untrusted text with its control characters replaced, so that it cannot send escape codes
 * to the terminal. Text wider than `width` cells is truncated with "...". */
void cli_put_shown(el_buffer *out, el_str text, size_t width);

/* The same, with spaces after it up to that width. */
void cli_put_padded(el_buffer *out, el_str text, size_t width);

/* The same for a string, or the JSON of any other value. */
void cli_put_value(el_buffer *out, const el_json *value, size_t width);

/* Appends `rows`, which are lines of cells with tabs between, and frees them. `alignments` has an
 * 'l' or an 'r' for each column. */
void cli_put_columns(el_buffer *out, el_buffer *rows, const char *alignments);

#endif
