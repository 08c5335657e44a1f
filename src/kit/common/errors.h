/* Errors and strings at libeligo's edge. That library alone allocates, reads and frees them. */
#ifndef EL_ERRORS_H
#define EL_ERRORS_H

#include "base/buffer.h"

/* Copies the library's error to *err, and returns false. */
bool el_fail_as(el_error *err, const eligo_error *error);

/* Converts a public function's status to the internal convention: true for ELIGO_OK. Otherwise it
 * copies *error to *err, frees *error and returns false. */
bool el_check(eligo_status status, eligo_error *const *error, el_error *err);

/* The reverse, for the kit's public functions: returns the error's status, and gives the caller a
 * copy in *out unless `out` is NULL. */
eligo_status el_export_error(const el_error *err, eligo_error **out);

/* Sets *out to a copy that eligo_string_free() releases. */
bool el_export_string(char **out, el_str text, el_error *err);

#endif
