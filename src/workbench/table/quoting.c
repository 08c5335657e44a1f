#include "workbench/table/quoting.h"

#include <string.h>

#include "workbench/table/looks.h"

enum { MAX_BROKEN_LINES = 200 }; /* of a record that is not valid CSV */

typedef struct {
    tb_text *text;
    size_t ahead;
    const tb_syntax *syntax;
    el_arena *arena;
    tb_cells literal; /* the first line, with its quotes as text */
    size_t key;       /* a column that has a figure in that line before any quote, or SIZE_MAX */
    bool ok;          /* after a failure, nothing more is read */
    el_error *err;
} reader;

static tb_cells parse_in(el_arena *arena, reader *r, size_t line, tb_grammar grammar,
                         size_t max_lines)
{
    const tb_parsing parsing = {
        .delimiter = r->syntax->delimiter, .grammar = grammar, .max_lines = max_lines};
    tb_cells record = {0};
    r->ok = r->ok && tb_parse_cells(&record, r->text, r->ahead + line, parsing, arena, r->err);
    return r->ok ? record : (tb_cells){0};
}

static tb_cells parse(reader *r, tb_grammar grammar, size_t max_lines)
{
    return parse_in(r->arena, r, 0, grammar, max_lines);
}

/* Its data is NULL beyond the end. */
static el_str line_at(reader *r, size_t line)
{
    const tb_line *found = NULL;
    r->ok = r->ok && tb_peek(&found, r->text, r->ahead + line, r->err);
    return found ? (el_str){found->text, found->size} : (el_str){0};
}

static bool fits(const reader *r, const tb_cells *record)
{
    return record->cells && (!r->syntax->width || record->count == r->syntax->width);
}

static void read_literally(reader *r)
{
    r->literal = parse(r, TB_LITERAL, 1);
    r->key = SIZE_MAX;
    for (size_t i = 0; i < r->literal.count && !el_str_starts(r->literal.cells[i], "\""); i++)
        if (r->key == SIZE_MAX && tb_is_figure(r->literal.cells[i]))
            r->key = i;
}

static bool has_shape_of_row(const reader *r, const tb_cells *record)
{
    return fits(r, record) &&
           (r->key == SIZE_MAX || (r->key < record->count && tb_is_figure(record->cells[r->key])));
}

static bool starts_row(reader *r, size_t line)
{
    el_arena scratch = {0};
    tb_cells record = parse_in(&scratch, r, line, TB_LITERAL, 1);
    if (!has_shape_of_row(r, &record))
        record = parse_in(&scratch, r, line, TB_LENIENT, MAX_BROKEN_LINES);
    const bool found = has_shape_of_row(r, &record);
    el_arena_free(&scratch);
    return found;
}

/* Whether each of the record's lines would be a row, if quotes were text. */
static bool is_made_of_rows(reader *r, const tb_cells *record)
{
    bool all = true;
    for (size_t line = 0; all && line < record->line_count; line++) {
        el_arena scratch = {0};
        const tb_cells own = parse_in(&scratch, r, line, TB_LITERAL, 1);
        all = has_shape_of_row(r, &own);
        el_arena_free(&scratch);
    }
    return all;
}

/* A valid record of several lines may be rows that a stray quote joins. Databases and scripts write
 * tabs without any quoting, so there that is the likelier reading. */
static tb_cells judge_valid(reader *r, tb_cells record, tb_doubt *doubt)
{
    if (record.line_count < 2 || r->syntax->quotes != TB_ANY_QUOTES || !r->syntax->width)
        return record;
    if (r->syntax->width == 1) {
        *doubt = r->syntax->is_csv ? TB_NO_DOUBT : TB_JOINED_LINES;
        return record;
    }
    read_literally(r);
    if (!is_made_of_rows(r, &record))
        return record;
    if (r->syntax->delimiter == '\t' && !el_str_starts(line_at(r, 0), "\"")) {
        *doubt = TB_KEPT_LINES_APART;
        return r->literal;
    }
    if (r->key != SIZE_MAX)
        *doubt = TB_JOINED_LINES;
    return record;
}

/* Whether a cell of the first line opens a quote, and the line's quotes do not pair up. */
static bool leaves_quote_open(reader *r)
{
    const el_str line = line_at(r, 0);
    size_t quotes = 0;
    bool opens = false;
    for (size_t i = 0; i < line.size; i++)
        quotes += line.data[i] == '"';
    for (size_t i = 0; i < r->literal.count; i++)
        opens |= el_str_starts(r->literal.cells[i], "\"");
    return opens && quotes % 2;
}

/* With a key, one line that starts a row is proof. Without, any line with enough delimiters looks
 * like one, so all must. */
static bool swallows_rows(reader *r, const tb_cells *record)
{
    size_t rows = 0;
    for (size_t line = 1; r->syntax->width > 1 && line < record->line_count; line++)
        rows += starts_row(r, line);
    return rows && (r->key != SIZE_MAX || rows == record->line_count - 1);
}

/* Adds the lines up to the next row to the record's last cell, so that none is taken for a row. */
static void take_in_fragments(reader *r, tb_cells *record)
{
    if (!record->count)
        return;
    el_str *last = &record->cells[record->count - 1];
    el_buffer text = {0};
    el_put_str(&text, *last);
    for (size_t next = 1; next < MAX_BROKEN_LINES && line_at(r, next).data; next++) {
        if (!el_str_trim(line_at(r, next)).size)
            continue;
        if (starts_row(r, next))
            break;
        for (; record->line_count <= next; record->line_count++) {
            el_put_char(&text, '\n');
            el_put_str(&text, line_at(r, record->line_count));
        }
    }
    *last = (el_str){el_arena_copy(r->arena, el_buffer_str(&text)), text.size};
    r->ok = r->ok && ((last->data && !text.failed) || el_fail_memory(r->err));
    el_buffer_free(&text);
}

static tb_cells repair(reader *r, tb_doubt *doubt)
{
    read_literally(r);
    const bool is_open = leaves_quote_open(r);
    const tb_cells lenient = parse(r, TB_LENIENT, is_open ? MAX_BROKEN_LINES : 1);
    if (lenient.line_count > 1 && fits(r, &lenient) && !swallows_rows(r, &lenient)) {
        *doubt = TB_JOINED_LINES;
        return lenient;
    }
    const bool is_closed = lenient.cells && lenient.line_count == 1;
    tb_cells record = is_closed ? lenient : r->literal;
    if (is_open && r->syntax->width > 1)
        take_in_fragments(r, &record);
    if (!record.fault && (record.line_count > 1 || (!is_closed && !fits(r, &record))))
        record.fault = "a quote is opened and never closed; a quote inside a cell is written twice";
    if (r->ok)
        tb_measure_cells(&record);
    return record;
}

static tb_cells read_record(reader *r, tb_doubt *doubt)
{
    const tb_quotes quotes = r->syntax->quotes;
    if (quotes == TB_NO_QUOTES)
        return parse(r, TB_LITERAL, 1);
    const tb_cells strict =
        parse(r, quotes == TB_BACKSLASH_QUOTES ? TB_BACKSLASHED : TB_STRICT, SIZE_MAX);
    if (!strict.line_count)
        return strict;
    if (quotes == TB_ANY_QUOTES && !fits(r, &strict)) {
        const tb_cells backslashed = parse(r, TB_BACKSLASHED, SIZE_MAX);
        if (fits(r, &backslashed)) {
            *doubt = TB_TOOK_BACKSLASHES;
            return backslashed;
        }
    }
    return strict.cells ? judge_valid(r, strict, doubt) : repair(r, doubt);
}

bool tb_read_record(tb_cells *record, tb_doubt *doubt, tb_text *text, size_t ahead,
                    const tb_syntax *syntax, el_arena *arena, el_error *err)
{
    reader r = {
        .text = text, .ahead = ahead, .syntax = syntax, .arena = arena, .ok = true, .err = err};
    *doubt = TB_NO_DOUBT;
    *record = read_record(&r, doubt);
    return r.ok;
}
