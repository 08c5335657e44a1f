#include "base/encoding.h"

#include <string.h>

static bool starts(el_str bytes, const char *prefix, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

el_encoding el_encoding_of(el_str bytes)
{
    if (starts(bytes, "\xFF\xFE\0\0", 4) || starts(bytes, "\0\0\xFE\xFF", 4))
        return (el_encoding){.unit = 4, .big_endian = !bytes.data[0], .mark = 4};
    if (starts(bytes, "\xFF\xFE", 2) || starts(bytes, "\xFE\xFF", 2))
        return (el_encoding){.unit = 2, .big_endian = bytes.data[0] == '\xFE', .mark = 2};
    /* Without a BOM, UTF-16 is recognised by the zero bytes of two leading ASCII characters. */
    const char *b = bytes.data;
    if (bytes.size >= 4 && !b[0] != !b[1] && !b[0] == !b[2] && !b[1] == !b[3])
        return (el_encoding){.unit = 2, .big_endian = !b[0]};
    return (el_encoding){.unit = 1, .mark = starts(bytes, "\xEF\xBB\xBF", 3) ? 3 : 0};
}

uint32_t el_unit_at(el_str bytes, size_t at, el_encoding e)
{
    uint32_t unit = 0;
    if (at + e.unit > bytes.size)
        return UINT32_MAX;
    for (size_t i = 0; i < e.unit; i++)
        unit = unit << 8 | (unsigned char)bytes.data[at + (e.big_endian ? i : e.unit - 1 - i)];
    return unit;
}

static bool put_wide(el_buffer *out, el_str bytes, el_encoding e, el_error *err)
{
    for (size_t at = e.mark; at < bytes.size; at += e.unit) {
        uint32_t code = el_unit_at(bytes, at, e);
        const uint32_t next = el_unit_at(bytes, at + e.unit, e);
        if (e.unit == 2 && code >> 10 == 0x36 && next >> 10 == 0x37) { /* a surrogate pair */
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += e.unit;
        }
        if (code > 0x10FFFF || code >> 11 == 0x1B) /* out of range, or a lone surrogate */
            return el_fail(err, ELIGO_ERR_REQUEST, "byte %zu: not valid UTF-%zu", at, 8 * e.unit);
        el_put_code_point(out, code);
    }
    return true;
}

static void put_windows_1252(el_buffer *out, el_str bytes)
{
    /* Where it differs from Latin-1: the bytes 0x80 to 0x9F. */
    static const uint16_t upper[32] = {
        0x20AC, 0x81,   0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x8D,   0x017D, 0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x9D,   0x017E, 0x0178};
    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];
        el_put_code_point(out, byte >> 5 == 4 ? upper[byte & 31] : byte);
    }
}

/* Tells damaged UTF-8 from Windows-1252: the former has mostly valid multi-byte sequences, and the
 * latter seldom forms one by chance. */
static bool is_mostly_utf8(el_str bytes)
{
    size_t good = 0, bad = 0;
    for (size_t at = 0, length; at < bytes.size; at += length ? length : 1) {
        uint32_t code;
        length = el_utf8_decode(bytes.data + at, bytes.size - at, &code);
        good += length > 1;
        bad += length == 0;
    }
    return good >= bad;
}

bool el_decode_text(el_buffer *out, el_str bytes, el_error *err)
{
    return el_decode_as(out, bytes, el_encoding_of(bytes), err);
}

bool el_decode_as(el_buffer *out, el_str bytes, el_encoding e, el_error *err)
{
    if (e.unit > 1)
        return put_wide(out, bytes, e, err) && el_buffer_ok(out, err);
    const size_t valid = el_utf8_valid_size(bytes);
    if (valid == bytes.size)
        el_put_str(out, (el_str){bytes.data + e.mark, bytes.size - e.mark});
    else if (memchr(bytes.data, '\0', bytes.size))
        return el_fail(err, ELIGO_ERR_REQUEST, "byte %zu: this is not a text file", valid);
    else if (e.mark || is_mostly_utf8(bytes))
        return el_fail(err, ELIGO_ERR_REQUEST, "byte %zu: not valid UTF-8, unlike the rest", valid);
    else
        put_windows_1252(out, bytes);
    return el_buffer_ok(out, err);
}

bool el_read_text(el_buffer *out, const char *path, size_t limit, el_error *err)
{
    el_buffer bytes = {0};
    const bool ok = el_read_file(&bytes, strcmp(path, "-") == 0 ? NULL : path, limit, err) &&
                    (el_decode_text(out, el_buffer_str(&bytes), err) ||
                     el_fail_in(err, "%s", el_input_name(path)));
    el_buffer_free(&bytes);
    return ok;
}
