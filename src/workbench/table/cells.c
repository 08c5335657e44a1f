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
        if (l->legacy && !t->legacy_line)
            t->legacy_line = l->number;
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
    if (t->first && t->first >= t->count - t->first) {
        t->count -= t->first;
        memmove(t->buffered, t->buffered + t->first, t->count * sizeof *t->buffered);
        t->first = 0;
    }
}

void tb_text_close(tb_text *t)
{
    tb_consume_lines(t, t->count - t->first);
    free(t->buffered);
    el_lines_close(&t->lines);
}

/* ---- Records ---- */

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

/* Gives the parser a line, with its end. False if that breaks the grammar. */
static bool feed(struct csv_parser *parser, collector *c, const tb_line *line, tb_grammar grammar)
{
    el_buffer rewritten = {0};
    for (size_t at = 0; grammar == TB_BACKSLASHED && at < line->size; at++) {
        const char *here = line->text + at;
        const bool escapes = here[0] == '\\' && (here[1] == '"' || here[1] == '\\');
        el_put(&rewritten, escapes && here[1] == '"' ? "\"" : "");
        at += escapes;
        el_put_char(&rewritten, line->text[at]);
    }
    const el_str text =
        grammar == TB_BACKSLASHED ? el_buffer_str(&rewritten) : (el_str){line->text, line->size};
    const bool ok = csv_parse(parser, text.data, text.size, on_cell, on_record, c) == text.size &&
                    csv_parse(parser, "\n", 1, on_cell, on_record, c) == 1;
    c->failed |= rewritten.failed;
    el_buffer_free(&rewritten);
    return ok;
}

static bool parse(tb_cells *record, collector *c, tb_text *text, size_t ahead, tb_parsing p,
                  el_error *err)
{
    enum { NO_DELIMITER = 0xFF, NO_QUOTE = 0xFE }; /* bytes that UTF-8 never has */
    struct csv_parser parser;
    const tb_line *line = NULL;
    bool ok = true;
    csv_init(&parser, CSV_REPALL_NL | (p.grammar <= TB_BACKSLASHED ? CSV_STRICT : 0));
    csv_set_delim(&parser, p.delimiter ? (unsigned char)p.delimiter : NO_DELIMITER);
    csv_set_quote(&parser, p.grammar == TB_LITERAL ? NO_QUOTE : '"');
    csv_set_space_func(&parser, is_space);
    for (size_t bytes = 0;
         !c->ended && bytes <= MAX_RECORD_BYTES && record->line_count < p.max_lines;
         bytes += line->size + sizeof *line) {
        ok = tb_peek(&line, text, ahead + record->line_count, err);
        if (!line)
            break;
        if (!record->line_count)
            record->line = line->number;
        record->line_count++;
        if (line->damaged)
            record->fault = TB_DAMAGED;
        csv_set_blk_size(&parser, line->size + bytes + 128);
        if (!feed(&parser, c, line, p.grammar))
            break;
    }
    c->failed |= csv_error(&parser) > CSV_EPARSE;
    csv_free(&parser);
    return ok && (!c->failed || el_fail_memory(err));
}

void tb_measure_cells(tb_cells *record)
{
    record->filled = record->extent = 0;
    for (size_t i = 0; i < record->count; i++) {
        if (!el_str_trim(record->cells[i]).size)
            continue;
        record->filled++;
        record->extent = i + 1;
    }
}

bool tb_parse_cells(tb_cells *record, tb_text *text, size_t ahead, tb_parsing parsing,
                    el_arena *arena, el_error *err)
{
    collector c = {.arena = arena};
    *record = (tb_cells){0};
    bool ok = parse(record, &c, text, ahead, parsing, err);
    if (ok && c.ended) {
        record->cells = el_arena_new(arena, c.count, sizeof *record->cells);
        ok = record->cells || el_fail_memory(err);
        for (; ok && record->count < c.count; record->count++)
            record->cells[record->count] = c.cells[record->count];
        if (ok)
            tb_measure_cells(record);
    }
    free(c.cells);
    return ok;
}
