/* Base64, as clients write it. */
#ifndef EL_BASE64_H
#define EL_BASE64_H

#include "base/buffer.h"

/* Takes either alphabet, with or without padding and blank space. `out` needs three bytes for every
 * four of the text, and three more. On failure, *size is the place in the text of the byte at
 * fault. */
bool el_base64_decode(char *out, size_t *size, el_str text);

void el_put_base64(el_buffer *out, el_str bytes);

#endif
