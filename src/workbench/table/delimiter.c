#include "workbench/table/delimiter.h"

#include "workbench/table/header.h"
#include "workbench/table/looks.h"

enum { MAX_SAMPLE_LINES = 20000, MAX_SAMPLE_BYTES = 4 << 20 };

/* The first records that are not blank, as one candidate parses them. */
typedef struct {
    char delimiter;
    tb_cells records[TB_SAMPLE_RECORDS];
    el_str lines[TB_SAMPLE_RECORDS]; /* each one's first */
    size_t count;
} sample;

typedef struct {
    char delimiter;
    size_t width;
    bool is_named;
    bool is_even; /* it gives every line from the header on the same two or more cells */
    double score;
} verdict;

static bool read_sample(sample *s, tb_text *text, const tb_syntax *syntax, el_arena *arena,
                        el_error *err)
{
    *s = (sample){.delimiter = syntax->delimiter};
    for (size_t ahead = 0; s->count < TB_SAMPLE_RECORDS && ahead < MAX_SAMPLE_LINES;) {
        tb_cells *record = &s->records[s->count];
        const tb_line *line;
        tb_doubt doubt;
        if (!tb_read_record(record, &doubt, text, ahead, syntax, arena, err) ||
            !tb_peek(&line, text, ahead, err))
            return false;
        if (!line)
            break;
        s->lines[s->count] = (el_str){line->text, line->size};
        s->count += record->filled > 0;
        ahead += record->line_count;
        if (line->end - text->bytes > MAX_SAMPLE_BYTES)
            break;
    }
    return true;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether the line's commas or semicolons are used as in a sentence: before a space, or in a number
 * such as 1,000 beside others that are. */
static bool is_punctuated(el_str line, char mark)
{
    bool is_quoted = false, has_any = false;
    for (size_t i = 0; (mark == ',' || mark == ';') && i < line.size; i++) {
        const char *c = line.data + i;
        is_quoted ^= *c == '"';
        if (*c != mark || is_quoted || (i && is_digit(c[-1]) && is_digit(c[1])))
            continue;
        if (c[1] != ' ')
            return false;
        has_any = true;
    }
    return has_any;
}

/* Whether the cells that the delimiter gives are only the pieces of one column's sentences. */
static bool is_prose(const sample *s, size_t header, size_t even)
{
    const tb_cells *records = s->records + header;
    const size_t count = s->count - header;
    const tb_look look = tb_look_of(records, count);
    const bool punctuated = is_punctuated(s->lines[header], s->delimiter);
    if (header && s->records->count == 1) { /* is that a title, or the one column's name? */
        const bool is_name =
            !is_punctuated(*s->lines, s->delimiter) && tb_is_common_name(*s->records->cells);
        const bool is_set_off = records->line > s->records->line + header;
        if (look == TB_LOOKS_LIKE_NAMES)
            return punctuated && (is_name || even < count);
        return punctuated || count < 2 || 10 * even < (is_set_off ? 5 : 8) * count ||
               (!is_set_off && (is_name || look == TB_LOOKS_LIKE_DATA));
    }
    for (size_t i = 0; count > 1 && i < records->count; i++)
        if (even == count && tb_is_column_of_figures(records + 1, count - 1, i))
            return false;
    return punctuated && look != TB_LOOKS_LIKE_NAMES &&
           (look == TB_LOOKS_LIKE_DATA || even < count);
}

/* Finding the named columns counts most; next comes how many of the rows have the header's number
 * of cells. */
static verdict judge(const sample *s, const tb_hints *hints)
{
    if (!s->count)
        return (verdict){.delimiter = s->delimiter};
    const tb_header_choice header = tb_choose_header(s->records, s->count, hints);
    const size_t width = s->records[header.index].count, below = s->count - header.index;
    size_t even = 0, clean = 0;
    for (const tb_cells *record = s->records + header.index; record < s->records + s->count;
         record++) {
        even += record->count == width;
        clean += record->extent <= width && record->count > 1;
    }
    const bool is_table = width > 1 && !is_prose(s, header.index, even);
    const double fit = (double)(even + clean) / (double)below + 1 - 1 / (double)width;
    return (verdict){.delimiter = s->delimiter,
                     .width = width,
                     .is_named = header.is_named,
                     .is_even = width > 1 && even == below && below > 1,
                     .score = 8.0 * header.is_named + (is_table ? fit : 0)};
}

static bool try_delimiter(verdict *v, char delimiter, tb_syntax syntax, tb_text *text,
                          const tb_hints *hints, el_error *err)
{
    el_arena arena = {0};
    sample s;
    syntax.delimiter = delimiter;
    bool ok = read_sample(&s, text, &syntax, &arena, err);
    if (ok) { /* with the width, broken quotes can be told from good ones */
        syntax.width = judge(&s, hints).width;
        el_arena_free(&arena);
        ok = read_sample(&s, text, &syntax, &arena, err);
    }
    if (ok)
        *v = judge(&s, hints);
    el_arena_free(&arena);
    return ok;
}

static const struct {
    char delimiter;
    const char *reading, *flag;
} candidates[] = {{0, "each line is read whole, as one column", "none"},
                  {'\t', "cells are parted by tabs", "tab"},
                  {',', "cells are parted by commas", "','"},
                  {';', "cells are parted by semicolons", "';'"},
                  {'|', "cells are parted by bars", "'|'"}};

bool tb_find_delimiter(tb_syntax *syntax, tb_text *text, const tb_hints *hints, el_error *err)
{
    const char given = hints->reading.delimiter;
    verdict verdicts[EL_COUNT(candidates)];
    size_t best = 0, rival = 0;
    for (size_t i = 0; i < (given ? 1 : EL_COUNT(candidates)); i++) {
        const char tried =
            (char)(given && given != TB_NO_DELIMITER ? given : candidates[i].delimiter);
        if (!try_delimiter(&verdicts[i], tried, *syntax, text, hints, err))
            return false;
        if (verdicts[i].score > verdicts[best].score)
            best = i;
    }
    syntax->delimiter = verdicts[best].delimiter;
    syntax->width = verdicts[best].width;
    if (given || verdicts[best].is_named)
        return true;
    for (size_t i = 1; i < EL_COUNT(candidates); i++)
        if (i != best && verdicts[i].is_even)
            rival = i;
    const tb_line *first;
    if (!tb_peek(&first, text, 0, err))
        return false;
    if (rival || (first && is_punctuated((el_str){first->text, first->size}, syntax->delimiter)))
        wb_notice(&hints->observer, "%s: %s; if that is wrong, give --delimiter %s",
                  text->lines.name, candidates[best].reading, candidates[rival].flag);
    return true;
}
