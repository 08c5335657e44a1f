/* Text in aligned columns, for a terminal. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include "base/buffer.h"

/* Appends someone else's text so that a terminal shows it and acts on none of it. Beyond `width`
 * cells it ends in "...". */
void cli_put_shown(el_buffer *out, el_str text, size_t width);

/* Appends `rows`, which are lines of cells with tabs between, and frees them. `sides` has an 'l' or
 * an 'r' for each column. */
void cli_put_columns(el_buffer *out, el_buffer *rows, const char *sides);

#endif
