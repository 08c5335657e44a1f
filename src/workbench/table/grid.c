#include "workbench/table/grid.h"

#include <string.h>

#include "workbench/table/looks.h"
#include "workbench/table/reader.h"

enum { MAX_BYTES_AHEAD = 16 << 20, MAX_FOOTER_RECORDS = 20, MAX_SHOWN_BYTES = 60 };

/* ---- The records ahead ---- */

/* Reads until `count` records are ahead, or too much text, or the input has ended. */
static bool read_ahead(tb_grid *g, tb_table *t, size_t count, el_error *err)
{
    for (size_t bytes = 0; g->count < count && !g->ended && bytes < MAX_BYTES_AHEAD;) {
        tb_cells *record = &g->ahead[g->count];
        el_arena_free(&g->arenas[g->count]);
        if (!g->read(record, t, &g->arenas[g->count], err))
            return false;
        g->ended = !record->line_count;
        g->count += record->filled > 0;
        for (size_t i = 0; record->filled && i < record->count; i++)
            bytes += record->cells[i].size;
    }
    return true;
}

static void drop(tb_grid *g, size_t count)
{
    for (; count; count--) {
        g->next_line = g->ahead->line + g->ahead->line_count;
        g->fraction_done = g->ahead->fraction_done;
        el_arena_free(g->arenas);
        g->count--;
        memmove(g->ahead, g->ahead + 1, g->count * sizeof *g->ahead);
        memmove(g->arenas, g->arenas + 1, g->count * sizeof *g->arenas);
        g->arenas[g->count] = (el_arena){0};
    }
}

void tb_grid_close(tb_grid *g)
{
    for (size_t i = 0; i < EL_COUNT(g->arenas); i++)
        el_arena_free(&g->arenas[i]);
}

static el_str first_text(const tb_cells *record)
{
    el_str text = el_str_of("");
    for (size_t i = 0; !text.size && i < record->count; i++)
        text = el_str_trim(record->cells[i]);
    text.size = el_utf8_valid_size((el_str){text.data, el_min(text.size, MAX_SHOWN_BYTES)});
    return text;
}

/* Drops the first `count` records ahead, and says what they were taken for. */
static void leave_out(tb_grid *g, const tb_table *t, size_t count, const char *what)
{
    const size_t first = g->ahead->line, last = g->ahead[count - 1].line;
    const el_str text = first_text(g->ahead);
    if (first == last)
        wb_notice(&t->observer, "%s: %s %zu (\"%.*s\") is left out, as %s", t->name,
                  t->reader->position, first, EL_SHOW(text), what);
    else
        wb_notice(&t->observer, "%s: %ss %zu to %zu (from \"%.*s\") are left out, as %s", t->name,
                  t->reader->position, first, last, EL_SHOW(text), what);
    drop(g, count);
}

/* ---- The header ---- */

/* Without `names`, the columns are numbered. */
static bool set_header(tb_table *t, const el_str *names, size_t count, el_error *err)
{
    el_json *members;
    t->header = tb_new_record(&members, &t->arena, count);
    for (size_t i = 0; t->header && i < count; i++) {
        const char *name = names ? el_arena_copy(&t->arena, names[i])
                                 : el_arena_format(&t->arena, "column %zu", i + 1);
        if (!name)
            return el_fail_memory(err);
        members[2 * i] = el_json_of_text(name);
        members[2 * i + 1] = el_json_of_text("");
    }
    return t->header || el_fail_memory(err);
}

/* Qualtrics writes two more headers, of which the second holds {"ImportId": ...} in each cell. */
static void leave_out_further_headers(tb_grid *g, const tb_table *t)
{
    for (size_t i = 0; i < el_min(g->count, 2); i++) {
        if (el_str_starts(g->ahead[i].cells[0], "{\"ImportId\"")) {
            leave_out(g, t, i + 1, "more of the header");
            return;
        }
    }
}

static bool take_header(tb_grid *g, tb_table *t, const tb_hints *hints, el_error *err)
{
    const size_t given = hints->reading.header_row;
    const char *position = t->reader->position;
    const tb_header_choice choice = tb_choose_header(g->ahead, g->count, hints);
    drop(g, choice.index);
    const tb_cells *header = g->ahead;
    if (given && header->line != given)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s: %s %zu is blank, so it cannot be the header",
                       t->name, position, given);
    if (header->fault && el_str_is(el_str_of(header->fault), TB_DAMAGED))
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "%s: this is not a text file, or not in the encoding that it is read in, "
                       "which --encoding names",
                       t->name);
    if (header->fault && header->line_count > 1)
        return el_fail(err, ELIGO_ERR_REQUEST, "%s: %s %zu, the header: %s", t->name, position,
                       header->line, header->fault);
    const bool is_sure =
        given || choice.is_named || tb_look_of(header, g->count) == TB_LOOKS_LIKE_NAMES;
    if (choice.index)
        wb_notice(&t->observer,
                  "%s: %s %zu is the header, and what is above it is left out; if that is wrong, "
                  "give --header-row N or --no-header",
                  t->name, position, header->line);
    else if (!is_sure)
        wb_notice(&t->observer,
                  "%s: %s %zu (\"%.*s\"%s) is taken as the header; if that is wrong, give "
                  "--no-header or --header-row N",
                  t->name, position, header->line, EL_SHOW(first_text(header)),
                  header->filled > 1 ? ", ..." : "");
    g->drops_repeats = is_sure || header->filled > 1;
    if (!set_header(t, header->cells, header->count, err))
        return false;
    drop(g, 1);
    leave_out_further_headers(g, t);
    return true;
}

bool tb_grid_open(tb_grid *g, tb_table *t, tb_read_cells_fn *read, const tb_hints *hints,
                  el_error *err)
{
    g->read = read;
    if (!read_ahead(g, t, TB_SAMPLE_RECORDS, err))
        return false;
    if (!g->count && hints->reading.header_row)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s has nothing from %s %zu on", t->name,
                       t->reader->position, hints->reading.header_row);
    if (!g->count)
        return el_fail(err, ELIGO_ERR_REQUEST, "%s: it is empty", t->name);
    g->fraction_done = g->ahead->fraction_done < 0 ? -1 : 0;
    g->next_line = g->ahead->line;
    const bool ok = hints->reading.no_header ? set_header(t, NULL, g->ahead->count, err)
                                             : take_header(g, t, hints, err);
    g->has_key = g->count && tb_is_figure(g->ahead->cells[0]);
    return ok;
}

/* ---- What is no row ---- */

/* Files that were joined with `cat` keep their byte-order marks. */
static bool repeats_header(const tb_cells *record, const el_json *header)
{
    for (size_t i = 0; i < el_max(record->extent, header->count); i++) {
        el_str cell = i < record->count ? record->cells[i] : el_str_of("");
        const el_str name = i < header->count ? el_json_key(header, i) : el_str_of("");
        if (el_str_starts(cell, "\xEF\xBB\xBF"))
            cell = (el_str){cell.data + 3, cell.size - 3};
        if (!i && cell.size == name.size + 2 && *cell.data == '"') /* a mark hid its quotes */
            cell = (el_str){cell.data + 1, name.size};
        if (!el_str_equal_nocase(el_str_trim(cell), el_str_trim(name)))
            return false;
    }
    return true;
}

/* Whether it could be a line of a footer. A note counts only below a blank line or a total. */
static bool is_trailing(const tb_grid *g, const tb_table *t, const tb_cells *record,
                        bool is_set_off)
{
    const el_str first = el_str_trim(record->cells[0]);
    if (record->filled == 1 && el_str_is(first, "```"))
        return true;
    if (t->header->count < 2)
        return false;
    const bool is_note =
        record->extent == 1 && (record->count == 1 || (g->has_key && !tb_is_figure(first)));
    return (is_note && is_set_off) || tb_is_total(record);
}

static bool leave_out_footer(tb_grid *g, tb_table *t, el_error *err)
{
    for (size_t i = 0; i < MAX_FOOTER_RECORDS; i++) {
        if (!read_ahead(g, t, i + 1, err))
            return false;
        if (i == g->count && i)
            leave_out(g, t, i, "a footer");
        if (i >= g->count || !is_trailing(g, t, &g->ahead[i], i || g->ahead->line > g->next_line))
            break;
    }
    return true;
}

/* ---- Rows ---- */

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
    *joined = el_json_of_str(copy);
    return copy.data || el_fail_memory(err);
}

static const char *fault_of(tb_grid *g, const tb_table *t, const tb_cells *cells)
{
    const size_t width = t->header->count;
    if (cells->fault)
        return cells->fault;
    if (cells->extent > width)
        return "it has more cells than the header; a cell with the delimiter in it needs quotes";
    if (cells->count >= width)
        return NULL;
    if (g->has_key && !tb_is_figure(cells->cells[0]))
        return "it has fewer cells than the header, and may be the rest of the row above; a cell "
               "with a line break in it needs quotes";
    if (!g->told_of_short_row)
        wb_notice(&t->observer,
                  "%s: line %zu has fewer cells than the header; it is read as a row whose last "
                  "cells are empty, and so is any other such line",
                  t->name, cells->line);
    g->told_of_short_row = true;
    return NULL;
}

static bool make_row(tb_row *row, tb_grid *g, const tb_table *t, el_error *err)
{
    const tb_cells cells = *g->ahead;
    const size_t width = t->header->count;
    el_json *members;
    *row = (tb_row){.line = cells.line,
                    .fault = fault_of(g, t, &cells),
                    .stored = cells.stored,
                    .arena = *g->arenas};
    *g->arenas = (el_arena){0};
    drop(g, 1);
    row->record = tb_new_record(&members, &row->arena, width);
    if (!row->record)
        return el_fail_memory(err);
    for (size_t i = 0; i < width; i++) {
        members[2 * i] = t->header->items[2 * i];
        members[2 * i + 1] = el_json_of_str(i < cells.count ? cells.cells[i] : el_str_of(""));
    }
    /* Cells beyond the header's join the last, so that the output loses none. */
    return cells.extent <= width ||
           join_cells(&members[2 * width - 1], &cells, width - 1, t->delimiter, &row->arena, err);
}

bool tb_grid_next(tb_row *row, tb_grid *g, tb_table *t, el_error *err)
{
    for (;;) {
        if (!leave_out_footer(g, t, err))
            return false;
        if (!g->count)
            return true;
        if (!g->drops_repeats || !repeats_header(g->ahead, t->header))
            return make_row(row, g, t, err);
        if (g->told_of_repeat)
            drop(g, 1);
        else
            leave_out(g, t, 1, "the header again, and so is any later repeat");
        g->told_of_repeat = true;
    }
}
