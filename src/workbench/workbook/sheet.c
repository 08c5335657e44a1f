#include "workbench/workbook/sheet.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/number.h"
#include "workbench/workbook/number_format.h"
#include "workbench/workbook/text.h"

enum { MAX_COLUMNS = 16384, MAX_ROW_BYTES = 64 << 20, DAYS_FROM_1900_TO_1904 = 1462 };

/* The values of a cell's attribute "t". */
#define CELL_TYPES "n, s, b, d, str, inlineStr, e"
typedef enum { NUMBER, SHARED_STRING, TRUTH, ISO_DATE, TEXT } cell_type;

struct xl_sheet {
    const xl_workbook *book;
    xl_part *part;
    xl_survey survey;
    bool ended;

    /* The row that is being read. In the survey, `cells` is NULL. */
    size_t row, row_bytes;
    bool is_hidden, is_filled;
    el_str *cells;
    tb_stored *stored;
    el_arena *arena;

    /* Its cell */
    size_t column; /* from 1 */
    cell_type type;
    const char *format;
    bool has_formula;
    xl_string value;
    el_buffer shown;
    el_error *err;
};

static bool is(const char *name, const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

/* ---- A cell's value ---- */

/* As XML Schema has them, which is as JSON does but for forms such as ".5" that no writer uses. */
static bool parse_number(double *number, el_str text)
{
    el_arena arena = {0};
    const el_json *value;
    const bool ok = el_json_parse(&value, &arena, text, ELIGO_ERR_FORMAT, &(el_error){0}) &&
                    el_json_double(value, number) && isfinite(*number);
    el_arena_free(&arena);
    return ok;
}

/* From 2026-03-01T12:30:00, with or without the time. */
static bool parse_iso_date(double *days, el_str text)
{
    static const int before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    static const char ends[] = "--T::Z";
    double part[6] = {0};
    for (size_t i = 0; i < EL_COUNT(part) && text.size; i++)
        if (!el_parse_real(&part[i], el_str_next(&text, ends[i])) || part[i] > 9999)
            return false;
    if (part[0] < 1901 || part[1] < 1 || part[1] > 12)
        return false;
    const int year = (int)part[0], leap_through = year - (part[1] <= 2);
    const int leap_days = leap_through / 4 - leap_through / 100 + leap_through / 400 - 459;
    *days = 365 * (year - 1900) + leap_days + before_month[(int)part[1] - 1] + part[2] +
            (part[3] * 3600 + part[4] * 60 + part[5]) / 86400;
    return true;
}

static tb_stored show_value(xl_sheet *s, el_str value)
{
    tb_stored stored = {.type = TB_STORED_NUMBER, .format = s->format};
    uint64_t digits;
    if (s->type == TRUTH) {
        stored =
            (tb_stored){.type = TB_STORED_TRUTH, .number = el_is_listed(NULL, "1, true", value)};
        el_put(&s->shown, stored.number != 0 ? "TRUE" : "FALSE");
        return stored;
    }
    /* An id of more digits than a spreadsheet keeps stays as it was written. */
    const bool is_long_id = value.size > 15 && el_parse_unsigned(value, &digits);
    const bool is_number = s->type == NUMBER && !is_long_id && parse_number(&stored.number, value);
    if (!is_number &&
        !(s->type == ISO_DATE && s->format && parse_iso_date(&stored.number, value))) {
        xl_put_unescaped(&s->shown, value);
        return (tb_stored){.type = TB_STORED_TEXT};
    }
    if (is_number && s->book->counts_from_1904 && xl_shows_day(s->format))
        stored.number += DAYS_FROM_1900_TO_1904;
    xl_put_number(&s->shown, stored.number, s->format);
    return stored;
}

static bool end_cell(xl_sheet *s)
{
    el_str text = el_buffer_str(&s->value.text);
    uint64_t index;
    if (s->has_formula && s->type == NUMBER && !text.size && !s->survey.uncomputed_row) {
        s->survey.uncomputed_row = s->row;
        s->survey.uncomputed_column = s->column;
    }
    if (s->type == SHARED_STRING && text.size) {
        if (!el_parse_unsigned(el_str_trim(text), &index) || index >= s->book->string_count)
            return xl_fail_damaged(s->err, "row %zu names a string that is not there", s->row);
        text = xl_shared_string(s->book, index);
    }
    s->row_bytes += text.size;
    if (s->row_bytes > MAX_ROW_BYTES)
        return el_fail_over(s->err, ELIGO_ERR_TOO_LONG, MAX_ROW_BYTES,
                            "row %zu is over the limit of 64 MiB", s->row);
    if (!el_str_trim(text).size)
        return true;
    s->is_filled = true;
    if (!s->cells) {
        s->survey.width = el_max(s->survey.width, s->column);
        return true;
    }
    if (s->type != SHARED_STRING) {
        el_buffer_cut(&s->shown, 0);
        s->stored[s->column - 1] = show_value(s, text);
        text = (el_str){el_arena_copy(s->arena, el_buffer_str(&s->shown)), s->shown.size};
    }
    s->cells[s->column - 1] = text;
    return (text.data && !s->shown.failed) || el_fail_memory(s->err);
}

/* ---- Elements ---- */

static bool start_cell(xl_sheet *s, const char **attributes)
{
    size_t column = 0, type = NUMBER;
    uint64_t style = 0;
    for (const char *c = xl_attribute(attributes, "r");
         *c >= 'A' && *c <= 'Z' && column <= MAX_COLUMNS; c++)
        column = 26 * column + (size_t)(*c - 'A' + 1);
    if (column && column <= s->column)
        return xl_fail_damaged(s->err, "the cells of row %zu are out of order", s->row);
    s->column = column ? column : s->column + 1;
    const char *given = xl_attribute(attributes, "t");
    if (*given && !el_is_listed(&type, CELL_TYPES, el_str_of(given)))
        type = TEXT;
    s->type = (cell_type)el_min(type, TEXT);
    el_parse_unsigned(el_str_of(xl_attribute(attributes, "s")), &style);
    s->format = style < s->book->format_count ? s->book->formats[style] : NULL;
    s->has_formula = false;
    el_buffer_cut(&s->value.text, 0);
    return s->column <= MAX_COLUMNS || xl_fail_damaged(s->err, "row %zu is too wide", s->row);
}

static void start_row(xl_sheet *s, const char **attributes)
{
    uint64_t number;
    const bool is_numbered = el_parse_unsigned(el_str_of(xl_attribute(attributes, "r")), &number);
    s->row = is_numbered && number > s->row && number < UINT32_MAX ? number : s->row + 1;
    s->is_hidden = el_is_listed(NULL, "1, true", el_str_of(xl_attribute(attributes, "hidden")));
    s->column = s->row_bytes = 0;
}

static bool on_start(void *context, xl_part *part, const char *name, const char **attributes)
{
    xl_sheet *s = context;
    if (is(name, "c"))
        return start_cell(s, attributes);
    if (is(name, "row"))
        start_row(s, attributes);
    else if (is(name, "v"))
        xl_collect(part, &s->value.text);
    else
        xl_string_start(&s->value, part, name);
    s->has_formula |= is(name, "f");
    return true;
}

static bool on_end(void *context, xl_part *part, const char *name)
{
    xl_sheet *s = context;
    xl_string_end(&s->value, name);
    if (is(name, "c") && s->column)
        return end_cell(s);
    if (!is(name, "row") || !s->is_filled)
        return true;
    if (s->cells) {
        xl_pause(part);
    } else {
        s->survey.last_row = s->row;
        s->survey.hidden_rows += s->is_hidden;
    }
    s->is_filled = false;
    return true;
}

/* ---- The sheet ---- */

static bool begin_pass(xl_sheet *s, const xl_sheet_entry *entry, el_error *err)
{
    const xl_handlers handlers = {.start = on_start, .end = on_end, .context = s};
    xl_part_close(s->part);
    s->row = s->column = s->row_bytes = 0;
    s->ended = s->is_filled = s->value.in_guide = false;
    el_buffer_cut(&s->value.text, 0);
    return xl_part_open(&s->part, &s->book->package, entry->part, UINT64_MAX, handlers, err);
}

bool xl_sheet_open(xl_sheet **sheet, xl_survey *survey, const xl_workbook *workbook,
                   const xl_sheet_entry *entry, el_error *err)
{
    xl_sheet *s = *sheet = el_new(1, sizeof *s);
    if (!s)
        return el_fail_memory(err);
    *s = (xl_sheet){.book = workbook, .err = err};
    const bool ok = begin_pass(s, entry, err) && xl_part_read(s->part, &s->ended, err);
    *survey = s->survey;
    return ok && begin_pass(s, entry, err);
}

bool xl_sheet_read(tb_cells *row, xl_sheet *s, el_arena *arena, el_error *err)
{
    const size_t width = s->survey.width;
    *row = (tb_cells){0};
    s->arena = arena;
    s->err = err;
    s->cells = el_arena_new(arena, width, sizeof *s->cells);
    s->stored = el_arena_new(arena, width, sizeof *s->stored);
    if (!s->cells || !s->stored)
        return el_fail_memory(err);
    for (size_t i = 0; i < width; i++)
        s->cells[i] = el_str_of("");
    if (!s->ended && !xl_part_read(s->part, &s->ended, err))
        return false;
    if (s->ended)
        return true;
    *row = (tb_cells){.cells = s->cells,
                      .stored = s->stored,
                      .count = width,
                      .line = s->row,
                      .line_count = 1,
                      .fraction_done = (double)s->row / (double)s->survey.last_row};
    tb_measure_cells(row);
    return true;
}

void xl_sheet_close(xl_sheet *s)
{
    if (!s)
        return;
    xl_part_close(s->part);
    el_buffer_free(&s->value.text);
    el_buffer_free(&s->shown);
    free(s);
}
