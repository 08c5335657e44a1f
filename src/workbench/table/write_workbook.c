/* An Excel workbook (.xlsx). The rows are written as workbook/pack.h describes. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "workbench/table/writer_format.h"
#include "workbench/workbook/pack.h"

enum { MAX_DIGITS = 15, MAX_GENERAL_CHARACTERS = 11 }; /* that a spreadsheet keeps, and shows */

typedef struct {
    bool has_decimal_points; /* with semicolons, 1.234 may be a thousand and more */
} dialect;

static bool recognise(const char *output)
{
    return el_path_has_ending(output, ".xlsx");
}

static void open_workbook(tb_writer *w, const tb_table *table, const char *output)
{
    (void)output;
    ((dialect *)w->state)->has_decimal_points = table->delimiter != ';';
}

static void put_number(el_buffer *out, double number, const char *format)
{
    el_put(out, format ? "[" : "");
    el_put_double(out, number);
    if (!format)
        return;
    el_put(out, ",");
    el_put_json_string(out, el_str_of(format));
    el_put(out, "]");
}

/* Text of a CSV file becomes a number only if that is shown as the same text. So 007 stays. */
static void put_text_or_number(el_buffer *out, el_str text, const dialect *d)
{
    const char *digits = text.data + (*text.data == '-');
    const size_t whole = strspn(digits, "0123456789");
    const size_t places = d->has_decimal_points && digits[whole] == '.'
                              ? strspn(digits + whole + 1, "0123456789")
                              : 0;
    const bool is_number = whole && (whole == 1 || *digits != '0') &&
                           whole + places <= MAX_DIGITS &&
                           digits + whole + (places ? 1 + places : 0) == text.data + text.size;
    const double number = is_number ? el_parse_double(text) : 0;
    if (!is_number || (number == 0 && *text.data == '-')) {
        el_put_json_string(out, text);
        return;
    }
    char format[] = "0.000000000000000";
    format[places ? 2 + places : 1] = '\0';
    const bool needs_format = text.size > MAX_GENERAL_CHARACTERS ||
                              (places && (el_str_ends(text, "0") || fabs(number) < 1e-4));
    put_number(out, number, needs_format ? format : NULL);
}

static void add_text(tb_writer *w, el_str text)
{
    el_put_json_comma(&w->text);
    if (text.data)
        el_put_json_string(&w->text, text);
    else
        el_put(&w->text, "null");
}

static void add_number(tb_writer *w, double number)
{
    el_put_json_comma(&w->text);
    if (isfinite(number))
        put_number(&w->text, number, "0.0000");
    else
        el_put(&w->text, "null");
}

static void begin_header(tb_writer *w, const tb_table *table)
{
    el_put(&w->text, XL_PARTIAL_HEAD "\n[");
    for (size_t i = 0; i < table->header->count; i++)
        add_text(w, el_json_key(table->header, i));
}

static void begin_row(tb_writer *w, const tb_row *row)
{
    el_buffer *out = &w->text;
    el_put(out, "[");
    for (size_t i = 0; i < row->record->count; i++) {
        const el_str text = el_json_str(el_json_value(row->record, i));
        const tb_stored *stored = row->stored ? &row->stored[i] : NULL;
        el_put_json_comma(out);
        if (!stored)
            put_text_or_number(out, text, w->state);
        else if (stored->type == TB_STORED_NUMBER)
            put_number(out, stored->number, stored->format);
        else if (stored->type == TB_STORED_TRUTH)
            el_put(out, stored->number != 0 ? "true" : "false");
        else
            el_put_json_string(out, text);
    }
}

static void end_row(tb_writer *w)
{
    el_put(&w->text, "]\n");
}

const tb_writer_format tb_workbook_writer = {
    .max_columns = XL_MAX_COLUMNS,
    .state_size = sizeof(dialect),
    .recognise = recognise,
    .open = open_workbook,
    .begin_header = begin_header,
    .begin_row = begin_row,
    .add_name = add_text,
    .add_text = add_text,
    .add_number = add_number,
    .end_row = end_row,
    .pack = xl_pack,
};
