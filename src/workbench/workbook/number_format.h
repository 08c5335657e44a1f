/* A number or a date as a spreadsheet shows it, by a format such as "0.0%" or "d mmm yyyy". */
#ifndef XL_NUMBER_FORMAT_H
#define XL_NUMBER_FORMAT_H

#include "base/buffer.h"

/* The format that has this number in every workbook, or NULL for General. Where Excel takes it from
 * the reader's region, a date is as in 2026-03-01. */
const char *xl_built_in_format(uint64_t id);

/* Whether it shows a day, rather than only a time or a number. */
bool xl_shows_day(const char *format);

/* `value` is finite, and a date counts its days as from 1900. Names of months are English. With a
 * format that is NULL or not understood, such as a fraction's, it has up to 15 digits. */
void xl_put_number(el_buffer *out, double value, const char *format);

#endif
