#include "app/terminal/columns.h"

#include <assert.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_COLUMNS = 12, GAP = 2 };

/* Reads a character as it will be shown, and returns its length in bytes. */
static size_t next_shown(el_str text, size_t at, uint32_t *code, size_t *cells)
{
    const size_t length = el_utf8_decode(text.data + at, text.size - at, code);
    if (length && (*code == '\n' || *code == '\t'))
        *code = ' ';
    else if (!length || el_is_control(*code))
        *code = '?';
    *cells = (size_t)utf8proc_charwidth((utf8proc_int32_t)*code);
    return el_max(length, 1);
}

static size_t width_of(el_str text)
{
    size_t width = 0, cells;
    uint32_t code;
    for (size_t at = 0; at < text.size; width += cells)
        at += next_shown(text, at, &code, &cells);
    return width;
}

void cli_put_shown(el_buffer *out, el_str text, size_t width)
{
    const bool fits = width_of(text) <= width;
    size_t used = 0, cells;
    uint32_t code;
    for (size_t at = 0; at < text.size; used += cells) {
        at += next_shown(text, at, &code, &cells);
        if (!fits && used + cells + 3 > width)
            break;
        el_put_code_point(out, code);
    }
    el_put(out, fits ? "" : "...");
}

void cli_put_padded(el_buffer *out, el_str text, size_t width)
{
    const size_t start = out->size;
    cli_put_shown(out, text, width);
    const size_t used = width_of((el_str){el_buffer_str(out).data + start, out->size - start});
    el_putf(out, "%*s", (int)(width - used), "");
}

static el_str cell_at(const char *at)
{
    return (el_str){at, strcspn(at, "\t\n")};
}

void cli_put_columns(el_buffer *out, el_buffer *rows, const char *alignments)
{
    assert(strlen(alignments) <= MAX_COLUMNS);
    const el_str text = el_buffer_str(rows);
    size_t widths[MAX_COLUMNS] = {0}, column = 0;
    for (size_t at = 0; at < text.size; at++) {
        widths[column] = el_max(widths[column], width_of(cell_at(text.data + at)));
        at += cell_at(text.data + at).size;
        column = text.data[at] == '\t' ? column + 1 : 0;
    }
    size_t pending = 0; /* spaces, which are written only if something follows */
    for (size_t at = 0; at < text.size; at++) {
        const el_str cell = cell_at(text.data + at);
        const size_t slack = widths[column] - width_of(cell);
        const bool right = alignments[column] == 'r';
        if (right)
            pending += slack;
        if (cell.size) {
            el_putf(out, "%*s%.*s", (int)pending, "", (int)cell.size, cell.data);
            pending = 0;
        }
        at += cell.size;
        if (text.data[at] == '\t') {
            pending += GAP + (right ? 0 : slack);
            column++;
        } else {
            el_put(out, "\n");
            pending = 0;
            column = 0;
        }
    }
    out->failed |= rows->failed;
    el_buffer_free(rows);
}

void cli_put_value(el_buffer *out, const el_json *value, size_t width)
{
    el_buffer text = {0};
    if (!el_json_is(value, EL_JSON_STRING))
        el_put_json(&text, value, EL_JSON_SPACED);
    cli_put_shown(out, text.size ? el_buffer_str(&text) : el_json_str(value), width);
    el_buffer_free(&text);
}
