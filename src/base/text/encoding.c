#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD };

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

/* Text of single bytes needs converting only if it is not UTF-8. */
static const char *iconv_name(el_encoding e)
{
    if (e.unit == 2)
        return e.big_endian ? "UTF-16BE" : "UTF-16LE";
    if (e.unit == 4)
        return e.big_endian ? "UTF-32BE" : "UTF-32LE";
    return "CP1252";
}

/* Appends `bytes` as UTF-8. An invalid code unit is an error, or with `repair` becomes U+FFFD. */
static bool convert(el_buffer *out, el_str bytes, el_encoding e, bool repair, el_error *err)
{
    iconv_t converter = iconv_open("UTF-8", iconv_name(e));
    if ((intptr_t)converter == -1)
        return errno == ENOMEM ? el_fail_memory(err)
                               : el_fail(err, ELIGO_ERR_UNSUPPORTED,
                                         "this system's iconv cannot read %s", iconv_name(e));
    size_t at = e.mark;
    while (at < bytes.size) {
        char block[32768], *to = block, *from = (char *)bytes.data + at;
        size_t room = sizeof block, left = bytes.size - at;
        const bool invalid =
            iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG;
        el_put_str(out, (el_str){block, sizeof block - room});
        at = bytes.size - left;
        if (!invalid)
            continue;
        if (e.unit == 1) /* Windows reads the five bytes that iconv lacks as C1 controls */
            el_put_code_point(out, (unsigned char)*from);
        else if (repair)
            el_put_code_point(out, REPLACEMENT_CHARACTER);
        else
            break;
        at += e.unit;
    }
    iconv_close(converter);
    if (at < bytes.size)
        return el_fail(err, ELIGO_ERR_REQUEST, "byte %zu: not valid UTF-%zu", at, 8 * e.unit);
    return el_buffer_ok(out, err);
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

bool el_is_legacy_text(el_str bytes, el_encoding e)
{
    return e.unit == 1 && !e.mark && el_utf8_valid_size(bytes) < bytes.size &&
           !memchr(bytes.data, '\0', bytes.size) && !is_mostly_utf8(bytes);
}

bool el_decode_text(el_buffer *out, el_str bytes, el_error *err)
{
    return el_decode_as(out, bytes, el_encoding_of(bytes), err);
}

bool el_decode_as(el_buffer *out, el_str bytes, el_encoding e, el_error *err)
{
    if (e.unit > 1 || el_is_legacy_text(bytes, e))
        return convert(out, bytes, e, false, err);
    const size_t valid = el_utf8_valid_size(bytes);
    if (valid < bytes.size && memchr(bytes.data, '\0', bytes.size))
        return el_fail(err, ELIGO_ERR_REQUEST, "byte %zu: this is not a text file", valid);
    if (valid < bytes.size)
        return el_fail(err, ELIGO_ERR_REQUEST, "byte %zu: not valid UTF-8, unlike the rest", valid);
    el_put_str(out, (el_str){bytes.data + e.mark, bytes.size - e.mark});
    return el_buffer_ok(out, err);
}

bool el_decode_damaged(el_buffer *out, el_str bytes, el_encoding e, el_error *err)
{
    el_buffer converted = {0};
    const bool ok = e.unit == 1 || convert(&converted, bytes, e, true, err);
    const el_str text = e.unit == 1 ? bytes : el_buffer_str(&converted);
    for (size_t at = 0, length; ok && at < text.size; at += length ? length : 1) {
        uint32_t code;
        length = el_utf8_decode(text.data + at, text.size - at, &code);
        el_put_code_point(out, length && code ? code : REPLACEMENT_CHARACTER);
    }
    el_buffer_free(&converted);
    return ok && el_buffer_ok(out, err);
}

static bool decode_named(el_buffer *out, el_str bytes, const char *encoding, el_error *err)
{
    el_converter *converter;
    if (!el_converter_open(&converter, encoding, err))
        return false;
    el_converter_add(converter, out, bytes);
    el_converter_add(converter, out, el_str_of(""));
    el_converter_close(converter);
    return el_buffer_ok(out, err) &&
           (el_utf8_valid_size(el_buffer_str(out)) == out->size ||
            el_fail(err, ELIGO_ERR_REQUEST, "it is not valid %.100s", encoding));
}

bool el_read_text(el_buffer *out, el_text_file *file, size_t limit, el_error *err)
{
    el_buffer content = {0};
    bool ok = el_read_file(&content, strcmp(file->path, "-") == 0 ? NULL : file->path, limit, err);
    const el_str bytes = el_buffer_str(&content);
    const bool is_named = file->encoding && !el_encoding_of(bytes).mark;
    file->is_legacy = ok && !is_named && el_is_legacy_text(bytes, el_encoding_of(bytes));
    ok = ok && ((is_named ? decode_named(out, bytes, file->encoding, err)
                          : el_decode_text(out, bytes, err)) ||
                el_fail_in(err, "%s", el_input_name(file->path)));
    el_buffer_free(&content);
    return ok;
}
