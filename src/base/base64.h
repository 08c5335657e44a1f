/* Base64 encoding, and lenient decoding. */
#ifndef EL_BASE64_H
#define EL_BASE64_H

#include "base/buffer.h"

/* Accepts the standard and the URL-safe alphabet, with or without padding and whitespace. `out`
 * needs three bytes for every four of the text, and three more. On failure, *size is the offset of
 * the offending byte. */
bool el_base64_decode(char *out, size_t *size, el_str text);

/* What follows ";base64," in a data URL, whose type may hold commas, as in
 * data:video/webm;codecs=vp8,opus;base64,... Its data is NULL for any other text. */
el_str el_data_url_content(el_str url);
bool el_is_data_url(el_str text);

void el_put_base64(el_buffer *out, el_str bytes);

#endif
