#include "workbench/workbook/pack.h"

#include <string.h>
#include <xlsxwriter.h>

#include "base/json.h"
#include "base/lines.h"
#include "base/map.h"
#include "workbench/workbook/number_format.h"
#include "workbench/workbook/text.h"

enum { MAX_SHEET_ROWS = 1048576, MEASURED_ROWS = 200, MIN_WIDTH = 8, MAX_WIDTH = 60 };

typedef struct {
    lxw_workbook *book;
    lxw_worksheet *sheet;
    size_t sheet_count, rows; /* `rows` of this sheet, with the header */
    const el_json *header;
    size_t *widths; /* by column, in characters */

    lxw_format *bold, **formats;
    size_t format_count, format_capacity;
    el_map formats_by_code;
    size_t cut_cells;
    el_buffer text;
    el_arena arena;
    el_error *err;
} packer;

static bool check(const packer *p, lxw_error status)
{
    return status == LXW_NO_ERROR ||
           el_fail(p->err, ELIGO_ERR_IO, "the workbook cannot be written: %s",
                   lxw_strerror(status));
}

/* NULL when out of memory. */
static lxw_format *format_for(packer *p, el_str code)
{
    if (!el_reserve(&p->formats, &p->format_capacity, p->format_count + 1, sizeof(lxw_format *)))
        return NULL;
    const size_t index = el_map_add(&p->formats_by_code, code, p->format_count);
    if (index == p->format_count) {
        lxw_format *format = p->formats[p->format_count++] = workbook_add_format(p->book);
        /* The library would cut a longer one in the middle. */
        if (format && code.size < LXW_FORMAT_FIELD_LEN)
            format_set_num_format(format, code.data);
    }
    return index == SIZE_MAX ? NULL : p->formats[index];
}

/* Leaves the cell as it is shown in p->text. Text is never written as a formula. */
static bool write_cell(packer *p, lxw_col_t column, const el_json *cell, lxw_format *format)
{
    const lxw_row_t row = (lxw_row_t)p->rows;
    const el_str code = el_json_str(el_json_at(cell, 1));
    double number;
    el_buffer_cut(&p->text, 0);
    if (cell->type == EL_JSON_TRUE || cell->type == EL_JSON_FALSE)
        return check(
            p, worksheet_write_boolean(p->sheet, row, column, cell->type == EL_JSON_TRUE, NULL));
    if (el_json_double(code.size ? cell->items : cell, &number)) {
        xl_put_number(&p->text, number, code.data);
        format = code.size ? format_for(p, code) : NULL;
        return (format || !code.size || el_fail_memory(p->err)) &&
               check(p, worksheet_write_number(p->sheet, row, column, number, format));
    }
    p->cut_cells += !xl_put_escaped(&p->text, el_json_str(cell));
    return el_buffer_ok(&p->text, p->err) &&
           (!p->text.size ||
            check(p, worksheet_write_string(p->sheet, row, column, p->text.data, format)));
}

static bool write_cells(packer *p, const el_json *cells, lxw_format *format)
{
    for (size_t i = 0; i < el_min(cells->count, p->header->count); i++) {
        if (!write_cell(p, (lxw_col_t)i, &cells->items[i], format))
            return false;
        if (p->rows < MEASURED_ROWS)
            p->widths[i] = el_max(p->widths[i], p->text.size + 2);
    }
    p->rows++;
    return true;
}

/* A date in a column that is too narrow would show as ####. */
static bool end_sheet(const packer *p)
{
    const lxw_col_t last = (lxw_col_t)(p->header->count - 1);
    for (lxw_col_t i = 0; i <= last; i++) {
        const size_t width = el_min(el_max(p->widths[i], MIN_WIDTH), MAX_WIDTH);
        if (!check(p, worksheet_set_column(p->sheet, i, i, (double)width, NULL)))
            return false;
    }
    worksheet_freeze_panes(p->sheet, 1, 0);
    return check(p, worksheet_autofilter(p->sheet, 0, 0, (lxw_row_t)(p->rows - 1), last));
}

static bool begin_sheet(packer *p)
{
    p->sheet = workbook_add_worksheet(p->book, NULL);
    p->sheet_count++;
    p->rows = 0;
    return check(p, p->sheet ? LXW_NO_ERROR : LXW_ERROR_CREATING_TMPFILE) &&
           write_cells(p, p->header, p->bold);
}

static bool add_line(packer *p, el_str line)
{
    el_arena scratch = {0};
    const el_json *cells;
    bool ok =
        el_json_parse(&cells, p->header ? &scratch : &p->arena, line, ELIGO_ERR_FORMAT, p->err) &&
        (el_json_size(cells, EL_JSON_ARRAY) ||
         el_fail(p->err, ELIGO_ERR_FORMAT, "a row is damaged"));
    if (ok && !p->header) {
        p->header = cells;
        p->widths = el_arena_new(&p->arena, cells->count, sizeof *p->widths);
        ok = (p->widths || el_fail_memory(p->err)) && begin_sheet(p);
    } else if (ok) {
        ok = (p->rows < MAX_SHEET_ROWS || (end_sheet(p) && begin_sheet(p))) &&
             write_cells(p, cells, NULL);
    }
    el_arena_free(&scratch);
    return ok;
}

static bool add_rows(packer *p, const char *partial)
{
    el_lines lines;
    bool got = false;
    bool ok = el_lines_open(&lines, partial, p->err) && el_lines_next(&lines, &got, p->err) &&
              (el_str_is(el_buffer_str(&lines.line), XL_PARTIAL_HEAD) ||
               el_fail(p->err, ELIGO_ERR_FORMAT, "%s is of a later Eligo, or damaged", partial));
    lines.max_line_bytes = INT32_MAX;
    while (ok && got)
        ok = el_lines_next(&lines, &got, p->err) &&
             (!got || add_line(p, el_buffer_str(&lines.line)));
    el_lines_close(&lines);
    return ok && (!p->header || end_sheet(p));
}

bool xl_pack(const char *partial, const char *packed, const wb_observer *observer, el_error *err)
{
    enum { YEAR_2000 = 946684800 }; /* in place of the clock, so that the bytes repeat */
    lxw_workbook_options options = {.constant_memory = true};
    packer p = {.book = workbook_new_opt(packed, &options), .err = err};
    if (!p.book)
        return el_fail_memory(err);
    p.bold = workbook_add_format(p.book);
    if (p.bold)
        format_set_bold(p.bold);
    bool ok =
        check(&p, workbook_set_properties(p.book, &(lxw_doc_properties){.created = YEAR_2000})) &&
        add_rows(&p, partial);
    const lxw_error closing = workbook_close(p.book);
    ok = ok && check(&p, closing);
    if (ok && p.sheet_count > 1)
        wb_notice(observer,
                  "a sheet holds 1,048,575 rows below its header, so the rows are on %zu sheets",
                  p.sheet_count);
    if (ok && p.cut_cells)
        wb_notice(observer,
                  "a workbook's cell holds 32,767 characters, so %zu are cut in the output; the "
                  "model read them whole, and CSV would keep them whole",
                  p.cut_cells);
    free(p.formats);
    el_map_free(&p.formats_by_code);
    el_buffer_free(&p.text);
    el_arena_free(&p.arena);
    return ok;
}
