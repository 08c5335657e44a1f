#include "workbench/table/writer.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "workbench/table/names.h"

bool tb_writer_open(tb_writer *w, const tb_table *t, const char *output, bool json, el_error *err)
{
    const bool csv = el_path_has_ending(output, ".csv"), tsv = el_path_has_ending(output, ".tsv");
    *w = (tb_writer){.delimiter = t->delimiter, .line_end = t->text.lines.crlf ? "\r\n" : "\n"};
    w->json = !csv && !tsv &&
              (json || !t->header || el_path_has_ending(output, ".jsonl") ||
               el_path_has_ending(output, ".ndjson"));
    if (tsv || (!csv && !t->delimiter && el_path_has_ending(t->path, ".tsv")))
        w->delimiter = '\t';
    else if (!t->delimiter || (csv && t->delimiter == '\t'))
        w->delimiter = ',';
    if (el_path_has_ending(output, ".json") || el_path_has_ending(output, ".xlsx"))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "%s: the output is CSV, TSV or JSON Lines, so end its name in .csv, .tsv or .jsonl",
            output);
    return w->json || t->header ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "%s: JSON records need not have the same columns, so their output is JSON "
                   "Lines; end its name in .jsonl",
                   output);
}

void tb_writer_close(tb_writer *w)
{
    el_buffer_free(&w->text);
    el_buffer_free(&w->names);
}

/* Whether a spreadsheet would run the cell as a formula. A signed number or a lone dash is safe. */
static bool is_formula(el_str cell)
{
    const el_str text = el_str_trim(cell);
    size_t end = 1;
    if (!text.size || !strchr("=+-@", *text.data))
        return false;
    while (end < text.size && strchr("0123456789.,", text.data[end]))
        end++;
    return *text.data == '=' || *text.data == '@' || end + el_str_ends(text, "%") < text.size;
}

static void put_cell(tb_writer *w, el_str text)
{
    el_buffer *out = &w->text;
    /* Any common delimiter forces quotes, since a spreadsheet may split at a different one and
     * expose a formula. */
    bool quoted = el_str_trim(text).size < text.size;
    for (size_t i = 0; i < text.size; i++)
        quoted |= text.data[i] == w->delimiter || strchr("\"\r\n,;\t", text.data[i]);
    el_put(out, quoted ? "\"" : "");
    el_put(out, is_formula(text) ? "'" : "");
    for (size_t at = 0, length; at < text.size; at += length ? length : 1) {
        uint32_t code;
        length = el_utf8_decode(text.data + at, text.size - at, &code);
        el_put_code_point(out, length ? code : 0xFFFD);
        el_put(out, length && code == '"' ? "\"" : "");
    }
    el_put(out, quoted ? "\"" : "");
}

static void begin(tb_writer *w, const el_json *record, bool is_header)
{
    w->record = record;
    w->is_header = is_header;
    el_buffer_cut(&w->names, 0);
    el_put(&w->text, w->json ? "{" : "");
    for (size_t i = 0; i < record->count; i++) {
        if (w->json) {
            el_put_member_json(&w->text, el_json_key(record, i), el_json_value(record, i));
            continue;
        }
        el_put_str(&w->text, (el_str){&w->delimiter, i > 0});
        put_cell(w, is_header ? el_json_key(record, i) : el_json_str(el_json_value(record, i)));
    }
}

void tb_begin_row(tb_writer *w, const el_json *record)
{
    begin(w, record, false);
}

void tb_begin_header(tb_writer *w, const tb_table *table)
{
    assert(!w->json && table->header);
    if (table->text.lines.foreign) /* without a byte-order mark, Excel assumes a code page */
        el_put(&w->text, "\xEF\xBB\xBF");
    begin(w, table->header, true);
}

static bool is_taken(const tb_writer *w, el_str name)
{
    for (size_t at = 0; at < w->names.size; at += strlen(w->names.data + at) + 1)
        if (el_str_is(name, w->names.data + at))
            return true;
    return tb_index_of(w->record, name) != SIZE_MAX;
}

/* Writes the delimiter, and the column's name where one is due. Returns whether a value should
 * follow, which it does except in the header. */
static bool begin_cell(tb_writer *w, el_str name, const char *ending)
{
    el_buffer whole = {0};
    el_put_str(&w->text, (el_str){&w->delimiter, !w->json});
    if (!w->json && !w->is_header)
        return true;
    for (size_t prefixes = 0; !whole.failed && (!prefixes || is_taken(w, el_buffer_str(&whole)));
         prefixes++) {
        el_buffer_cut(&whole, 0);
        for (size_t i = 0; i < prefixes; i++)
            el_put(&whole, "eligo_");
        el_put_str(&whole, name);
        el_put(&whole, ending);
    }
    el_put_str(&w->names, (el_str){el_buffer_str(&whole).data, whole.size + 1});
    if (w->json)
        el_put_json_key(&w->text, el_buffer_str(&whole));
    else
        put_cell(w, el_buffer_str(&whole));
    w->text.failed |= whole.failed || w->names.failed;
    el_buffer_free(&whole);
    return w->json;
}

void tb_add_text(tb_writer *w, el_str name, const char *ending, el_str text)
{
    if (!begin_cell(w, name, ending))
        return;
    if (!text.data)
        el_put(&w->text, w->json ? "null" : "");
    else if (w->json)
        el_put_json_string(&w->text, text);
    else
        put_cell(w, text);
}

void tb_add_number(tb_writer *w, el_str name, const char *ending, double number)
{
    char digits[32];
    if (!begin_cell(w, name, ending))
        return;
    snprintf(digits, sizeof digits, "%.6f", number);
    if (isnan(number)) {
        el_put(&w->text, w->json ? "null" : "");
    } else if (w->json) {
        el_put_double(&w->text, number);
    } else {
        /* Spreadsheets use semicolons where the comma is the decimal mark. */
        digits[strcspn(digits, ".")] = w->delimiter == ';' ? ',' : '.';
        el_put(&w->text, digits);
    }
}

void tb_add_json(tb_writer *w, const char *name, const char *json)
{
    assert(w->json);
    begin_cell(w, el_str_of(name), "");
    el_put(&w->text, json ? json : "null");
}

void tb_end_row(tb_writer *w)
{
    el_put(&w->text, w->json ? "}\n" : w->line_end);
}
