/* Behind the opaque eligo_error is this library's el_error. */
#ifndef EL_RUNTIME_ERROR_H
#define EL_RUNTIME_ERROR_H

#include "base/buffer.h"

static inline const eligo_error *el_error_handle(const el_error *err)
{
    return (const eligo_error *)err;
}

/* Returns the error's status for a public function, and gives its caller a copy in *out unless
 * `out` is NULL. */
eligo_status el_error_export(const el_error *err, eligo_error **out);

/* The same for a function that returns text: moves `text` to *string if `ok`, and frees it
 * otherwise. */
eligo_status el_string_export(char **string, el_buffer *text, bool ok, el_error *err,
                              eligo_error **out);

#endif
