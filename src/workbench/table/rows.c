/* Which of a reader's rows are given: all, the first so many, or a sample. */
#include <math.h>

#include "base/random.h"
#include "workbench/table/reader.h"

void tb_tell_of_encoding(tb_table *t)
{
    if (t->text.legacy_line && !t->told_of_encoding)
        wb_notice(
            &t->observer,
            "%s: line %zu is not Unicode, and is read as Windows-1252; if its letters are not "
            "Western European, give --encoding, such as windows-1251 or gbk",
            t->name, t->text.legacy_line);
    t->told_of_encoding = t->text.legacy_line;
}

static bool read_row(tb_row *row, tb_table *t, el_error *err)
{
    *row = (tb_row){0};
    if (t->reading.limit && t->rows_read == t->reading.limit)
        return true;
    const bool ok = t->reader->next(row, t, err);
    t->rows_read += row->record != NULL;
    row->number = t->rows_read;
    tb_tell_of_encoding(t);
    return ok;
}

static int by_number(const void *a, const void *b)
{
    const size_t x = ((const tb_row *)a)->number, y = ((const tb_row *)b)->number;
    return (x > y) - (x < y);
}

/* Takes ownership of the row, even on failure. */
static bool hold(tb_table *t, tb_row *row, el_error *err)
{
    if (!el_reserve(&t->held, &t->held_capacity, t->held_count + 1, sizeof *row)) {
        el_arena_free(&row->arena);
        return el_fail_memory(err);
    }
    t->held[t->held_count++] = *row;
    return true;
}

/* Reservoir sampling, which needs one pass and so suits a pipe. */
bool tb_draw_sample(tb_table *t, el_error *err)
{
    const size_t size = t->reading.sample;
    for (tb_row row;;) {
        const bool ok = read_row(&row, t, err);
        if (!ok || !row.record) {
            el_arena_free(&row.arena);
            if (t->held_count)
                qsort(t->held, t->held_count, sizeof row, by_number);
            return ok;
        }
        const uint64_t place = el_random(0, row.number) % row.number;
        if (t->held_count < size) {
            if (!hold(t, &row, err))
                return false;
        } else if (place < size) {
            el_arena_free(&t->held[place].arena);
            t->held[place] = row;
        } else {
            el_arena_free(&row.arena);
        }
    }
}

bool tb_next(tb_row *row, tb_table *t, el_error *err)
{
    *row = (tb_row){0};
    if (t->held_given == t->held_count)
        return t->reading.sample || read_row(row, t, err);
    *row = t->held[t->held_given++];
    return true;
}

bool tb_first_record(const el_json **record, tb_table *t, el_error *err)
{
    tb_row row = {0};
    const bool must_read = !t->header && !t->rows_read && !t->reading.sample;
    if (must_read && !read_row(&row, t, err)) {
        el_arena_free(&row.arena);
        return false;
    }
    if (row.record && !hold(t, &row, err))
        return false;
    *record = t->header || !t->held_count ? t->header : t->held->record;
    return true;
}

bool tb_is_ready(const tb_table *t)
{
    return t->held_given < t->held_count || !t->reader->is_ready || t->reader->is_ready(t);
}

double tb_fraction_done(const tb_table *t)
{
    if (t->reading.sample)
        return t->held_count ? (double)t->held_given / (double)t->held_count : 1;
    const double of_input = t->reader->fraction_done(t);
    return t->reading.limit ? fmax(of_input, (double)t->rows_read / (double)t->reading.limit)
                            : of_input;
}
