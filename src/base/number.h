/* Numbers as text, the same in every locale. */
#ifndef EL_NUMBER_H
#define EL_NUMBER_H

#include "base/buffer.h"

/* The double nearest to a well-formed JSON number of any length; infinite if it is too large. */
double el_parse_double(el_str number);

/* Reads a run of decimal digits, and nothing else. False if it is not one, or overflows. */
bool el_parse_unsigned(el_str digits, uint64_t *value);

/* The same with an optional K, M or G, for powers of 1024. */
bool el_parse_bytes(el_str text, size_t *bytes);

/* Reads a number as people type it, such as 0.6, .6 or 60%. It has no sign or exponent. */
bool el_parse_real(double *number, el_str text);

/* Writes a finite double as Python's repr() does: the fewest digits that round-trip, in plain
 * notation from 1e-4 up to 1e16, and always with a point or an exponent. */
void el_put_double(el_buffer *out, double value);

/* Returned by value, so that `el_decimals(x, 1).text` can be an argument to a format. */
typedef struct {
    char text[400];
} el_figure;

/* A finite double as printf's "f" and "g" conversions spell it in the C locale. */
el_figure el_decimals(double value, int places);
el_figure el_significant(double value, int digits);

#endif
