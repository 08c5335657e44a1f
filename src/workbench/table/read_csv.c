/* CSV and TSV: a header, and then rows of text cells. */
#include "base/file.h"
#include "workbench/table/header.h"
#include "workbench/table/reader.h"

/* Blank input is taken too, whatever its name, so that it is refused as empty. */
static bool recognise(const tb_clues *clues)
{
    return el_path_has_ending(clues->path, ".csv") || el_path_has_ending(clues->path, ".tsv") ||
           !clues->first_line.size;
}

static bool open_csv(tb_table *t, const tb_hints *hints, el_error *err)
{
    tb_cells names;
    el_json *members;
    if (!tb_find_header(&names, &t->delimiter, &t->text, hints, &t->arena, err))
        return false;
    t->header = tb_new_record(&members, &t->arena, names.count);
    if (!t->header)
        return el_fail_memory(err);
    for (size_t i = 0; i < names.count; i++) {
        members[2 * i] = tb_string(names.cells[i]);
        members[2 * i + 1] = tb_string(el_str_of(""));
    }
    return true;
}

/* Joins the cells from `first` on into one, as they were written. */
static bool join_cells(el_json *joined, const tb_cells *cells, size_t first, char delimiter,
                       el_arena *arena, el_error *err)
{
    el_buffer text = {0};
    for (size_t i = first; i < cells->extent; i++) {
        if (i > first && delimiter)
            el_put_char(&text, delimiter);
        el_put_str(&text, cells->cells[i]);
    }
    const el_str copy = {text.failed ? NULL : el_arena_copy(arena, el_buffer_str(&text)),
                         text.size};
    el_buffer_free(&text);
    *joined = tb_string(copy);
    return copy.data || el_fail_memory(err);
}

static const char *fault_of(const tb_cells *cells, size_t width)
{
    if (cells->damaged)
        return TB_DAMAGED;
    if (cells->unquoted && cells->count != width)
        return "a quote is opened and never closed";
    if (cells->extent > width)
        return "it has more cells than the header; a cell with the delimiter in it needs quotes";
    return NULL;
}

static bool make_row(tb_row *row, const tb_table *t, const tb_cells *cells, el_error *err)
{
    const size_t width = t->header->count;
    el_json *members;
    row->line = cells->line;
    row->fault = fault_of(cells, width);
    row->record = tb_new_record(&members, &row->arena, width);
    if (!row->record)
        return el_fail_memory(err);
    for (size_t i = 0; i < width; i++) {
        members[2 * i] = t->header->items[2 * i];
        members[2 * i + 1] = tb_string(i < cells->count ? cells->cells[i] : el_str_of(""));
    }
    /* Cells beyond the header's join the last, so that the output loses none. */
    return cells->extent <= width ||
           join_cells(&members[2 * width - 1], cells, width - 1, t->delimiter, &row->arena, err);
}

static bool next_row(tb_row *row, tb_table *t, el_error *err)
{
    tb_cells cells;
    do {
        el_arena_free(&row->arena);
        if (!tb_read_cells(&cells, &t->text, 0, t->delimiter, &row->arena, err))
            return false;
        tb_consume_lines(&t->text, cells.line_count);
    } while (cells.line_count && !cells.filled);
    return !cells.line_count || make_row(row, t, &cells, err);
}

const tb_reader tb_csv_reader = {
    .kind = TB_CSV,
    .position = "line",
    .reads_text = true,
    .recognise = recognise,
    .open = open_csv,
    .next = next_row,
    .is_ready = tb_text_is_ready,
    .fraction_done = tb_text_fraction_done,
};
