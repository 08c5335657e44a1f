/* One sheet of an Excel workbook (.xlsx), with its cells as they are shown. */
#include "base/number.h"
#include "workbench/table/grid.h"
#include "workbench/table/names.h"
#include "workbench/table/reader.h"
#include "workbench/workbook/sheet.h"

enum { MAX_FILE_BYTES = 1 << 30, MAX_SHOWN_SHEETS = 12 };

typedef struct {
    el_buffer bytes;
    xl_workbook book;
    xl_sheet *sheet;
    tb_grid grid;
} workbook_file;

static bool recognise(const tb_clues *clues)
{
    return el_str_starts(clues->start, "PK\x03\x04");
}

static void put_sheets(el_buffer *out, const xl_workbook *book)
{
    for (size_t i = 0; i < el_min(book->sheet_count, MAX_SHOWN_SHEETS); i++)
        el_putf(out, "%s\"%.*s\"", i ? ", " : "", EL_SHOW(el_str_of(book->sheets[i].name)));
    el_put(out, book->sheet_count > MAX_SHOWN_SHEETS ? " and more" : "");
}

/* By its name, or else its number from 1. Without either, the first that is not hidden. */
static const xl_sheet_entry *find_sheet(const xl_workbook *book, const char *wanted)
{
    uint64_t number;
    for (const xl_sheet_entry *s = book->sheets; s < book->sheets + book->sheet_count; s++)
        if (wanted ? el_str_is(el_str_of(s->name), wanted) : !s->is_hidden)
            return s;
    if (!wanted)
        return book->sheets;
    for (const xl_sheet_entry *s = book->sheets; s < book->sheets + book->sheet_count; s++)
        if (tb_same_name(el_str_of(s->name), el_str_of(wanted)))
            return s;
    return el_parse_unsigned(el_str_of(wanted), &number) && number && number <= book->sheet_count
               ? &book->sheets[number - 1]
               : NULL;
}

static const xl_sheet_entry *choose_sheet(const tb_table *t, const xl_workbook *book, el_error *err)
{
    const char *wanted = t->reading.sheet;
    const xl_sheet_entry *sheet = find_sheet(book, wanted);
    el_buffer names = {0};
    put_sheets(&names, book);
    if (!sheet)
        el_error_set(err, ELIGO_ERR_ARGUMENT, "%s has no sheet \"%.100s\", only %s", t->name,
                     wanted, el_buffer_str(&names).data);
    else if (!wanted && book->sheet_count > 1)
        wb_notice(&t->observer, "%s: only the sheet \"%.100s\" is read; --sheet names one of %s",
                  t->name, sheet->name, el_buffer_str(&names).data);
    el_buffer_free(&names);
    return sheet;
}

static void tell_of_survey(const tb_table *t, const xl_survey *survey)
{
    char letters[4] = "", *first = letters + 3;
    for (size_t n = survey->uncomputed_column; n; n = (n - 1) / 26)
        *--first = (char)('A' + (n - 1) % 26);
    if (survey->uncomputed_row)
        wb_notice(
            &t->observer,
            "%s: %s%zu is a formula without a stored value, so it is read as empty, and so is "
            "any other; to store them, open the workbook in a spreadsheet and save it",
            t->name, first, survey->uncomputed_row);
    if (survey->hidden_rows)
        wb_notice(&t->observer, "%s: rows that are hidden or filtered out are read too; it has %zu",
                  t->name, survey->hidden_rows);
}

static bool read_cells(tb_cells *record, tb_table *t, el_arena *arena, el_error *err)
{
    workbook_file *f = t->state;
    do {
        el_arena_free(arena);
        if (!xl_sheet_read(record, f->sheet, arena, err))
            return el_fail_in(err, "%s", t->name);
    } while (record->line_count && record->line < t->reading.header_row);
    return true;
}

static bool open_workbook(tb_table *t, const tb_hints *hints, el_error *err)
{
    workbook_file *f = t->state;
    xl_survey survey;
    if (!wb_input_whole(&f->bytes, &t->input, MAX_FILE_BYTES, err))
        return false;
    if (!xl_workbook_open(&f->book, el_buffer_str(&f->bytes), err))
        return el_fail_in(err, "%s", t->name);
    const xl_sheet_entry *entry = choose_sheet(t, &f->book, err);
    if (!entry)
        return false;
    if (!xl_sheet_open(&f->sheet, &survey, &f->book, entry, err))
        return el_fail_in(err, "%s", t->name);
    tell_of_survey(t, &survey);
    return tb_grid_open(&f->grid, t, read_cells, hints, err);
}

static bool next_row(tb_row *row, tb_table *t, el_error *err)
{
    return tb_grid_next(row, &((workbook_file *)t->state)->grid, t, err);
}

static double fraction_done(const tb_table *t)
{
    return ((const workbook_file *)t->state)->grid.fraction_done;
}

static void close_workbook(tb_table *t)
{
    workbook_file *f = t->state;
    tb_grid_close(&f->grid);
    xl_sheet_close(f->sheet);
    xl_workbook_close(&f->book);
    el_buffer_free(&f->bytes);
}

const tb_reader tb_workbook_reader = {
    .kind = TB_SHEET,
    .position = "row",
    .needs = TB_NEEDS_BYTES,
    .flags = "sheet, header-row, no-header",
    .state_size = sizeof(workbook_file),
    .recognise = recognise,
    .open = open_workbook,
    .next = next_row,
    .fraction_done = fraction_done,
    .close = close_workbook,
};
