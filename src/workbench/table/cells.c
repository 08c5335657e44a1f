#include "workbench/table/cells.h"

#include <assert.h>
#include <csv.h>
#include <string.h>

enum { MAX_RECORD_BYTES = 64 << 20 };

bool tb_peek(const tb_line **line, tb_text *t, size_t ahead, el_error *err)
{
    *line = NULL;
    for (bool got; t->first + ahead >= t->count;) {
        if (!el_lines_next(&t->lines, &got, err))
            return false;
        if (!got)
            return true;
        const el_lines *l = &t->lines;
        char *copy = el_reserve(&t->buffered, &t->capacity, t->count + 1, sizeof *t->buffered)
                         ? el_copy(el_buffer_str(&l->line))
                         : NULL;
        if (!copy)
            return el_fail_memory(err);
        t->buffered[t->count++] = (tb_line){.text = copy,
                                            .size = l->line.size,
                                            .number = l->number,
                                            .damaged = l->damaged,
                                            .end = l->bytes};
    }
    *line = &t->buffered[t->first + ahead];
    return true;
}

void tb_consume_lines(tb_text *t, size_t count)
{
    assert(t->first + count <= t->count);
    for (; count; count--) {
        t->bytes = t->buffered[t->first].end;
        free(t->buffered[t->first++].text);
    }
    if (t->first == t->count)
        t->first = t->count = 0;
}

void tb_text_close(tb_text *t)
{
    tb_consume_lines(t, t->count - t->first);
    free(t->buffered);
    el_lines_close(&t->lines);
}

/* ---- Records ---- */

typedef enum {
    STRICT,  /* as RFC 4180 has it, over any number of lines */
    LENIENT, /* one line, which may have a quote inside a cell, as in 5" disk */
    LITERAL  /* one line, whose quotes are text */
} quoting;

typedef struct {
    el_arena *arena;
    el_str *cells;
    size_t count, capacity;
    bool ended, failed;
} collector;

static void on_cell(void *text, size_t size, void *context)
{
    collector *c = context;
    const char *copy = el_arena_copy(c->arena, (el_str){size ? text : "", size});
    c->failed |= !copy || !el_reserve(&c->cells, &c->capacity, c->count + 1, sizeof *c->cells);
    if (!c->failed)
        c->cells[c->count++] = (el_str){copy, size};
}

static void on_record(int end, void *context)
{
    (void)end;
    ((collector *)context)->ended = true;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

static bool parse(tb_cells *record, collector *c, tb_text *text, size_t ahead, char delimiter,
                  quoting mode, el_error *err)
{
    struct csv_parser parser;
    const tb_line *line = NULL;
    bool ok = true;
    csv_init(&parser, CSV_REPALL_NL | (mode == STRICT ? CSV_STRICT : 0));
    csv_set_delim(&parser, delimiter ? (unsigned char)delimiter : 0xFF); /* which UTF-8 never has */
    csv_set_quote(&parser, mode == LITERAL ? 0xFE : '"');
    csv_set_space_func(&parser, is_space);
    *record = (tb_cells){0};
    c->count = 0;
    for (size_t bytes = 0;
         !c->ended && bytes <= MAX_RECORD_BYTES && (mode == STRICT || !record->line_count);
         bytes += line->size + sizeof *line) {
        ok = tb_peek(&line, text, ahead + record->line_count, err);
        if (!line)
            break;
        if (!record->line_count)
            record->line = line->number;
        record->line_count++;
        record->damaged |= line->damaged;
        csv_set_blk_size(&parser, line->size + bytes + 128);
        if (csv_parse(&parser, line->text, line->size, on_cell, on_record, c) != line->size ||
            csv_parse(&parser, "\n", 1, on_cell, on_record, c) != 1)
            break;
    }
    c->failed |= csv_error(&parser) > CSV_EPARSE;
    csv_free(&parser);
    return ok && (!c->failed || el_fail_memory(err));
}

bool tb_read_cells(tb_cells *record, tb_text *text, size_t ahead, char delimiter, el_arena *arena,
                   el_error *err)
{
    collector c = {.arena = arena};
    bool ok = true;
    for (quoting mode = STRICT; ok && !c.ended && mode <= LITERAL; mode++) {
        ok = parse(record, &c, text, ahead, delimiter, mode, err);
        record->unquoted = mode == LITERAL;
    }
    record->cells = ok ? el_arena_new(arena, c.count, sizeof *record->cells) : NULL;
    for (; record->cells && record->count < c.count; record->count++) {
        const bool blank = !el_str_trim(c.cells[record->count]).size;
        record->cells[record->count] = c.cells[record->count];
        record->filled += !blank;
        if (!blank)
            record->extent = record->count + 1;
    }
    free(c.cells);
    return ok && (record->cells || el_fail_memory(err));
}
