/* CSV and TSV, in the input's dialect, and safe to open in a spreadsheet. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "workbench/table/formula.h"
#include "workbench/table/writer_format.h"

enum { DECIMALS = 6 };

typedef struct {
    char delimiter;
    const char *line_end;
    bool is_from_excel; /* and so likely to go back there */
} dialect;

static bool recognise(const char *output)
{
    return el_path_has_ending(output, ".csv") || el_path_has_ending(output, ".tsv");
}

/* The input's delimiter is kept, unless the output's name contradicts it. */
static char choose_delimiter(const tb_table *table, const char *output)
{
    if (el_path_has_ending(output, ".tsv"))
        return '\t';
    if (table->delimiter && table->delimiter != '\t')
        return table->delimiter;
    if (el_path_has_ending(output, ".csv"))
        return ',';
    return table->delimiter || el_path_has_ending(table->plain_path, ".tsv") ? '\t' : ',';
}

static void open_csv(tb_writer *w, const tb_table *table, const char *output)
{
    dialect *d = w->state;
    *d = (dialect){.delimiter = choose_delimiter(table, output),
                   .line_end = table->text.lines.crlf ? "\r\n" : "\n",
                   .is_from_excel = table->kind == TB_SHEET && recognise(output)};
}

static void put_cell(tb_writer *w, el_str text)
{
    const dialect *d = w->state;
    el_buffer *out = &w->text;
    /* Any common delimiter forces quotes, since a spreadsheet may split at a different one and
     * expose a formula. */
    bool quoted = el_str_trim(text).size < text.size;
    for (size_t i = 0; i < text.size; i++)
        quoted |= text.data[i] == d->delimiter || strchr("\"\r\n,;\t", text.data[i]);
    el_put(out, quoted ? "\"" : "");
    el_put(out, tb_is_formula(text) ? "'" : "");
    for (size_t at = 0, length; at < text.size; at += length ? length : 1) {
        uint32_t code;
        length = el_utf8_decode(text.data + at, text.size - at, &code);
        el_put_code_point(out, length ? code : 0xFFFD);
        el_put(out, length && code == '"' ? "\"" : "");
    }
    el_put(out, quoted ? "\"" : "");
}

static void add_text(tb_writer *w, el_str text)
{
    const dialect *d = w->state;
    el_put_char(&w->text, d->delimiter);
    if (text.data)
        put_cell(w, text);
}

static void add_number(tb_writer *w, double number)
{
    const dialect *d = w->state;
    el_put_char(&w->text, d->delimiter);
    if (!isfinite(number))
        return;
    el_figure figure = el_decimals(number, DECIMALS);
    if (d->delimiter == ';') /* spreadsheets use semicolons where the decimal mark is the comma */
        figure.text[strcspn(figure.text, ".")] = ',';
    el_put(&w->text, figure.text);
}

static void begin_header(tb_writer *w, const tb_table *table)
{
    /* Without a byte-order mark, Excel assumes a code page. */
    if (((const dialect *)w->state)->is_from_excel || table->text.lines.foreign)
        el_put(&w->text, "\xEF\xBB\xBF");
    put_cell(w, el_json_key(table->header, 0));
    for (size_t i = 1; i < table->header->count; i++)
        add_text(w, el_json_key(table->header, i));
}

static void begin_row(tb_writer *w, const tb_row *row)
{
    const el_json *record = row->record;
    put_cell(w, el_json_str(el_json_value(record, 0)));
    for (size_t i = 1; i < record->count; i++)
        add_text(w, el_json_str(el_json_value(record, i)));
}

static void end_row(tb_writer *w)
{
    const dialect *d = w->state;
    el_put(&w->text, d->line_end);
}

const tb_writer_format tb_csv_writer = {
    .state_size = sizeof(dialect),
    .recognise = recognise,
    .open = open_csv,
    .begin_header = begin_header,
    .begin_row = begin_row,
    .add_name = add_text,
    .add_text = add_text,
    .add_number = add_number,
    .end_row = end_row,
};
