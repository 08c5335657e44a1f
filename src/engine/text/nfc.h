/* Unicode's normalisation forms C and D. */
#ifndef EL_NFC_H
#define EL_NFC_H

#include "base/buffer.h"

/* Normalises valid UTF-8, in time n log n. *text then points into `storage`, if it had to change.
 */
bool el_nfc(el_str *text, el_buffer *storage, el_error *err);
bool el_nfd(el_str *text, el_buffer *storage, el_error *err);

#endif
