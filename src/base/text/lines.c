#include "base/lines.h"

#include <string.h>

#include "base/os.h"

enum { MAX_LINE_BYTES = 64 << 20, MAX_BOM_BYTES = 4 };

static bool read_more(el_lines *l, el_error *err)
{
    char block[65536];
    const ptrdiff_t got = el_os_read(l->descriptor, block, sizeof block);
    if (got < 0)
        return el_fail_errno(err, l->name);
    if (l->at) {
        memmove(l->raw.data, l->raw.data + l->at, l->raw.size - l->at);
        el_buffer_cut(&l->raw, l->raw.size - l->at);
        l->at = 0;
    }
    l->ended = got == 0;
    el_put_str(&l->raw, (el_str){block, (size_t)got});
    return el_buffer_ok(&l->raw, err);
}

bool el_lines_open(el_lines *l, const char *path, el_error *err)
{
    *l = (el_lines){.name = el_input_name(path),
                    .descriptor =
                        strcmp(path, "-") == 0 ? EL_STANDARD_INPUT : el_os_open(path, EL_OS_READ)};
    if (l->descriptor < 0)
        return el_fail_errno(err, path);
    while (l->raw.size < MAX_BOM_BYTES && !l->ended)
        if (!read_more(l, err))
            return false;
    l->encoding = el_encoding_of(el_buffer_str(&l->raw));
    l->bytes = l->at = l->encoding.mark;
    l->foreign = l->encoding.mark || l->encoding.unit > 1;
    l->encoding.mark = 0;
    return true;
}

void el_lines_close(el_lines *l)
{
    if (l->descriptor > EL_STANDARD_INPUT)
        el_os_close(l->descriptor);
    el_buffer_free(&l->raw);
    el_buffer_free(&l->line);
}

static bool decode(el_lines *l, el_str bytes, el_error *err)
{
    l->number++;
    el_buffer_cut(&l->line, 0);
    const bool valid = el_decode_as(&l->line, bytes, l->encoding, err);
    if (!valid && err->status != ELIGO_ERR_REQUEST)
        return false;
    l->damaged = !valid || memchr(el_buffer_str(&l->line).data, 0, l->line.size);
    if (!l->damaged) {
        l->foreign |= l->line.size != bytes.size;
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
            if (size > MAX_LINE_BYTES)
                return el_fail(err, ELIGO_ERR_TOO_LONG, "%s: line %zu is over the limit of 64 MiB",
                               l->name, l->number + 1);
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
           !el_os_would_wait(l->descriptor);
}
