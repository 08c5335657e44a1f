#include "workbench/workbook/text.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { ESCAPE_BYTES = 7, MAX_CELL_UNITS = 32767 /* of UTF-16 */ };

void xl_string_start(xl_string *string, xl_part *part, const char *name)
{
    string->in_guide |= strcmp(name, "rPh") == 0;
    if (strcmp(name, "t") == 0 && !string->in_guide)
        xl_collect(part, &string->text);
}

void xl_string_end(xl_string *string, const char *name)
{
    string->in_guide &= strcmp(name, "rPh") != 0;
}

/* The UTF-16 code unit that an escape at `at` stands for, or -1. */
static long escape_at(el_str text, size_t at)
{
    char digits[5] = "";
    const char *here = text.data + at;
    if (at + ESCAPE_BYTES > text.size || here[0] != '_' || here[1] != 'x' || here[6] != '_')
        return -1;
    memcpy(digits, here + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

void xl_put_unescaped(el_buffer *out, el_str text)
{
    size_t plain = 0;
    for (size_t at = 0; at < text.size; at++) {
        long code = escape_at(text, at);
        if (code < 0)
            continue;
        el_put_str(out, (el_str){text.data + plain, at - plain});
        plain = at + ESCAPE_BYTES;
        const long low = escape_at(text, plain);
        if (code >> 10 == 0xD800 >> 10 && low >= 0xDC00 && low <= 0xDFFF) {
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
            plain += ESCAPE_BYTES;
        }
        el_put_code_point(out, code && (code < 0xD800 || code > 0xDFFF) ? (uint32_t)code : 0xFFFD);
        at = plain - 1;
    }
    el_put_str(out, (el_str){text.data + plain, text.size - plain});
}

bool xl_put_escaped(el_buffer *out, el_str text)
{
    for (size_t at = 0, units = 0, length; at < text.size; at += length) {
        uint32_t code = 0xFFFD;
        length = el_max(el_utf8_decode(text.data + at, text.size - at, &code), 1);
        const bool escapes = escape_at(text, at) >= 0 || !code || code == 0xFFFE || code == 0xFFFF;
        units += escapes ? ESCAPE_BYTES : 1u + (code > 0xFFFF);
        if (units > MAX_CELL_UNITS)
            return false;
        if (escapes)
            el_putf(out, "_x%04X_", (unsigned)code);
        else
            el_put_code_point(out, code);
    }
    return true;
}
