/* Text in a workbook, where a character that XML cannot hold is written as in _x000D_. */
#ifndef XL_TEXT_H
#define XL_TEXT_H

#include "workbench/workbook/package.h"

/* Gathers a string from its runs, without the phonetic guides that Japanese has. */
typedef struct {
    el_buffer text;
    bool in_guide;
} xl_string;

/* Give these every element inside the string. */
void xl_string_start(xl_string *string, xl_part *part, const char *name);
void xl_string_end(xl_string *string, const char *name);

void xl_put_unescaped(el_buffer *out, el_str text);

/* Escapes what libxlsxwriter does not, and stops before a cell's limit. False if it had to. */
bool xl_put_escaped(el_buffer *out, el_str text);

#endif
