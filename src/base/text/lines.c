#include "base/lines.h"

#include <string.h>

#include "base/os.h"

enum { MAX_LINE_BYTES = 64 << 20, MAX_BOM_BYTES = 4 };

static bool read_block(el_lines *l, char *out, size_t size, size_t *got, el_error *err)
{
    if (l->source.read)
        return l->source.read(l->source.context, out, size, got, err);
    const ptrdiff_t count = el_os_read(l->descriptor, out, size);
    *got = count > 0 ? (size_t)count : 0;
    return count >= 0 || el_fail_errno(err, l->name);
}

static bool read_more(el_lines *l, el_error *err)
{
    char block[65536];
    size_t got;
    if (!read_block(l, block, sizeof block, &got, err))
        return false;
    if (l->at) {
        memmove(l->raw.data, l->raw.data + l->at, l->raw.size - l->at);
        el_buffer_cut(&l->raw, l->raw.size - l->at);
        l->at = 0;
    }
    l->ended = got == 0;
    if (l->converter)
        el_converter_add(l->converter, &l->raw, (el_str){block, got});
    else
        el_put_str(&l->raw, (el_str){block, got});
    return el_buffer_ok(&l->raw, err);
}

/* Converts what has been read so far, and all that follows. */
static bool convert_from(el_lines *l, const char *encoding, el_error *err)
{
    if (!el_converter_open(&l->converter, encoding, err))
        return false;
    el_buffer bytes = l->raw;
    l->raw = (el_buffer){0};
    l->encoding = (el_encoding){.unit = 1};
    el_converter_add(l->converter, &l->raw, el_buffer_str(&bytes));
    if (l->ended)
        el_converter_add(l->converter, &l->raw, el_str_of(""));
    el_buffer_free(&bytes);
    return el_buffer_ok(&l->raw, err);
}

static bool begin(el_lines *l, const char *encoding, el_error *err)
{
    l->max_line_bytes = MAX_LINE_BYTES;
    while (l->raw.size < MAX_BOM_BYTES && !l->ended)
        if (!read_more(l, err))
            return false;
    l->encoding = el_encoding_of(el_buffer_str(&l->raw));
    if (encoding && !l->encoding.mark && !convert_from(l, encoding, err))
        return false;
    l->bytes = l->at = l->encoding.mark;
    l->foreign = encoding || l->encoding.mark || l->encoding.unit > 1;
    l->encoding.mark = 0;
    return true;
}

bool el_lines_open(el_lines *l, const char *path, el_error *err)
{
    *l = (el_lines){.name = el_input_name(path),
                    .descriptor =
                        strcmp(path, "-") == 0 ? EL_STANDARD_INPUT : el_os_open(path, EL_OS_READ)};
    return (l->descriptor >= 0 || el_fail_errno(err, path)) && begin(l, NULL, err);
}

bool el_lines_open_source(el_lines *l, const char *name, el_byte_source source,
                          const char *encoding, el_error *err)
{
    *l = (el_lines){.name = name, .source = source};
    return begin(l, encoding, err);
}

void el_lines_close(el_lines *l)
{
    if (l->descriptor > EL_STANDARD_INPUT)
        el_os_close(l->descriptor);
    el_converter_close(l->converter);
    el_buffer_free(&l->raw);
    el_buffer_free(&l->line);
}

static bool decode(el_lines *l, el_str bytes, el_error *err)
{
    l->number++;
    el_buffer_cut(&l->line, 0);
    const bool legacy = el_is_legacy_text(bytes, l->encoding);
    const bool may_decode = !legacy || !l->converter;
    const bool valid = may_decode && el_decode_as(&l->line, bytes, l->encoding, err);
    if (may_decode && !valid && err->status != ELIGO_ERR_REQUEST)
        return false;
    l->legacy = legacy && valid;
    l->damaged = !valid || memchr(el_buffer_str(&l->line).data, 0, l->line.size);
    if (!l->damaged) {
        l->foreign |= legacy;
        return true;
    }
    el_buffer_cut(&l->line, 0);
    return el_decode_damaged(&l->line, bytes, l->encoding, err);
}

static void consume(el_lines *l, size_t bytes)
{
    l->at += bytes;
    l->bytes += bytes;
}

bool el_lines_next(el_lines *l, bool *got, el_error *err)
{
    const size_t unit = l->encoding.unit;
    *got = false;
    for (size_t size = 0;;) {
        const el_str rest = {el_buffer_str(&l->raw).data + l->at, l->raw.size - l->at};
        if (size + unit > rest.size && !l->ended) {
            if (size > l->max_line_bytes)
                return el_fail(err, ELIGO_ERR_TOO_LONG, "%s: line %zu is over the limit of %zu MiB",
                               l->name, l->number + 1, l->max_line_bytes >> 20);
            if (!read_more(l, err))
                return false;
            continue;
        }
        const uint32_t code = el_unit_at(rest, size, l->encoding);
        const bool skipped = l->after_cr && code == '\n', last = size + unit > rest.size;
        l->after_cr = code == '\r';
        if (skipped) {
            l->crlf = true;
            consume(l, unit);
        } else if (last || code == '\r' || code == '\n') {
            consume(l, last ? rest.size : size + unit);
            *got = !last || rest.size;
            return !*got || decode(l, (el_str){rest.data, last ? rest.size : size}, err);
        } else {
            size += unit;
        }
    }
}

bool el_lines_ready(const el_lines *l)
{
    const size_t from = el_min(l->at + (l->after_cr ? l->encoding.unit : 0), l->raw.size);
    return l->ended || memchr(el_buffer_str(&l->raw).data + from, '\n', l->raw.size - from) ||
           !(l->source.read ? l->source.would_wait(l->source.context)
                            : el_os_would_wait(l->descriptor));
}
