/* CSV and TSV: a header, and then rows of text cells. */
#include <string.h>

#include "base/file.h"
#include "workbench/table/delimiter.h"
#include "workbench/table/grid.h"
#include "workbench/table/reader.h"

typedef struct {
    tb_syntax syntax;
    tb_grid grid;
    bool told[TB_DOUBTS];
} csv_file;

/* Blank input is taken too, whatever its name, so that it is refused as empty. */
static bool recognise(const tb_clues *clues)
{
    return el_path_has_ending(clues->path, ".csv") || el_path_has_ending(clues->path, ".tsv") ||
           !clues->first_line.size;
}

static void tell(const tb_table *t, const tb_cells *record, tb_doubt doubt)
{
    if (doubt == TB_TOOK_BACKSLASHES)
        wb_notice(&t->observer,
                  "%s: in line %zu, \\\" is read as a quote inside a cell; --quotes backslash "
                  "reads the whole file so",
                  t->name, record->line);
    else if (doubt == TB_JOINED_LINES)
        wb_notice(
            &t->observer,
            "%s: lines %zu to %zu are read as one row, since a quote spans them; if each line "
            "is a row, give --quotes none",
            t->name, record->line, record->line + record->line_count - 1);
    else if (doubt == TB_KEPT_LINES_APART)
        wb_notice(&t->observer,
                  "%s: line %zu opens a quote, but the lines after it look like rows, and are read "
                  "as such; if they are one cell, give --quotes double",
                  t->name, record->line);
}

static bool read_cells(tb_cells *record, tb_table *t, el_arena *arena, el_error *err)
{
    csv_file *f = t->state;
    tb_doubt doubt;
    if (!tb_read_record(record, &doubt, &t->text, 0, &f->syntax, arena, err))
        return false;
    tb_consume_lines(&t->text, record->line_count);
    record->fraction_done = tb_text_fraction_done(t);
    if (!f->told[doubt])
        tell(t, record, doubt);
    f->told[doubt] = true;
    return true;
}

/* Excel names the delimiter in a first line such as "sep=;". 0 for any other line. */
static char delimiter_named_by(const char *line)
{
    const char *at = line + (*line == '"');
    const bool names_one = strlen(at) > 4 && el_str_is_nocase((el_str){at, 4}, "sep=") &&
                           at[4] > 0 && strspn(at + 5, "\",;\t ") == strlen(at + 5);
    return (char)(names_one ? at[4] : 0);
}

/* Consumes a "sep=" line, a Markdown fence, and the lines above --header-row. */
static bool skip_to_table(tb_reading *reading, tb_text *text, el_error *err)
{
    for (bool is_first = true;; is_first = false) {
        const tb_line *line;
        if (!tb_peek(&line, text, 0, err))
            return false;
        if (!line)
            return true;
        const char named = (char)(is_first ? delimiter_named_by(line->text) : 0);
        const bool is_fence = is_first && el_str_starts(el_str_of(line->text), "```");
        if (!named && !is_fence && line->number >= reading->header_row)
            return true;
        if (!reading->delimiter)
            reading->delimiter = named;
        tb_consume_lines(text, 1);
    }
}

static bool open_csv(tb_table *t, const tb_hints *given, el_error *err)
{
    csv_file *f = t->state;
    tb_hints hints = *given;
    f->syntax = (tb_syntax){.quotes = hints.reading.quotes,
                            .is_csv = el_path_has_ending(t->plain_path, ".csv")};
    if (!skip_to_table(&hints.reading, &t->text, err) ||
        !tb_find_delimiter(&f->syntax, &t->text, &hints, err))
        return false;
    t->delimiter = f->syntax.delimiter;
    return tb_grid_open(&f->grid, t, read_cells, &hints, err);
}

static bool next_row(tb_row *row, tb_table *t, el_error *err)
{
    return tb_grid_next(row, &((csv_file *)t->state)->grid, t, err);
}

static bool is_ready(const tb_table *t)
{
    return ((const csv_file *)t->state)->grid.count || tb_text_is_ready(t);
}

static double fraction_done(const tb_table *t)
{
    return ((const csv_file *)t->state)->grid.fraction_done;
}

static void close_csv(tb_table *t)
{
    tb_grid_close(&((csv_file *)t->state)->grid);
}

const tb_reader tb_csv_reader = {
    .kind = TB_CSV,
    .position = "line",
    .needs = TB_NEEDS_TEXT,
    .flags = "delimiter, quotes, encoding, header-row, no-header",
    .state_size = sizeof(csv_file),
    .recognise = recognise,
    .open = open_csv,
    .next = next_row,
    .is_ready = is_ready,
    .fraction_done = fraction_done,
    .close = close_csv,
};
