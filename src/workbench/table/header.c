#include "workbench/table/header.h"

#include <assert.h>
#include <string.h>

#include "workbench/table/names.h"

enum { SAMPLE_RECORDS = 40 };

/* The first records that are not blank, as parsed with one candidate delimiter. */
typedef struct {
    tb_cells records[SAMPLE_RECORDS];
    size_t starts[SAMPLE_RECORDS]; /* each record's first line, as tb_peek() counts */
    size_t count;
    size_t header;
    bool named; /* the header has the wanted columns */
    double score;
} sample;

/* Whether record `i` looks like a title or a comment above the header, in a table of `width`
 * columns. */
static bool is_title(const sample *s, size_t i, size_t width)
{
    const tb_cells *record = &s->records[i];
    const el_str first = el_str_trim(record->cells[0]);
    if (width == 1) /* a title is first, and is set off by a blank line where the rows are not */
        return i + 2 < s->count && s->starts[i + 1] > s->starts[i] + record->line_count &&
               s->starts[i + 2] == s->starts[i + 1] + s->records[i + 1].line_count && !i;
    return 2 * record->filled <= width ||
           (record->extent < width && (el_str_ends(first, ":") || el_str_starts(first, "#")));
}

/* Estimates the table's number of columns, so that titles above the header can be told by their few
 * cells. Among the records whose cell count is shared by at least a third of the sample, it takes
 * the largest extent. For records of 1, 4, 4, 4 and 6 cells, that is 4. */
static size_t typical_width(const sample *s)
{
    size_t width = 1;
    for (size_t i = 0; i < s->count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < s->count; j++)
            alike += s->records[j].count == s->records[i].count;
        if (3 * alike >= s->count)
            width = el_max(width, s->records[i].extent);
    }
    return width;
}

static bool has_all(const tb_cells *record, const el_str *wanted, size_t count)
{
    size_t found = 0;
    for (size_t w = 0; w < count; w++) {
        size_t i = 0;
        while (i < record->count && !tb_same_name(record->cells[i], wanted[w]))
            i++;
        found += i < record->count;
    }
    return count && found == count;
}

/* Finds the header, and scores the delimiter. Finding the wanted columns counts most; next comes
 * how many of the rows have the header's number of cells. */
static void score_sample(sample *s, char delimiter, const el_str *wanted, size_t wanted_count)
{
    assert(s->count > 0);
    const size_t width = typical_width(s);
    while (s->header < s->count && !has_all(&s->records[s->header], wanted, wanted_count))
        s->header++;
    s->named = s->header < s->count;
    if (!s->named)
        for (s->header = 0; s->header < s->count && is_title(s, s->header, width);)
            s->header++;
    if (s->header == s->count) /* every record looks like a title */
        s->header = 0;
    const size_t columns = s->records[s->header].count, below = s->count - s->header;
    size_t even = 0, clean = 0;
    for (const tb_cells *record = s->records + s->header; record < s->records + s->count;
         record++) {
        even += record->count == columns;
        clean += record->extent <= columns && record->count > 1;
    }
    /* Lines with commas right below one without may be a single column of prose. */
    const bool prose = delimiter == ',' && s->header && s->starts[s->header] == s->header;
    const bool table = columns > 1 && (!s->header || s->named ||
                                       (10 * even >= (prose ? 8 : 5) * below && below > 1));
    s->score = s->named * 8.0 +
               (table ? (double)(even + clean) / (double)below + 1 - 1 / (double)columns : 0);
}

static bool read_sample(sample *s, tb_text *text, char delimiter, el_arena *arena, el_error *err)
{
    *s = (sample){0};
    for (size_t ahead = 0; s->count < SAMPLE_RECORDS;) {
        tb_cells *record = &s->records[s->count];
        if (!tb_read_cells(record, text, ahead, delimiter, arena, err))
            return false;
        if (!record->line_count)
            break;
        s->starts[s->count] = ahead;
        ahead += record->line_count;
        if (record->filled)
            s->count++;
    }
    return true;
}

/* Excel names the delimiter in a first line such as "sep=;". */
static bool take_sep_line(char *delimiter, tb_text *text, el_error *err)
{
    const tb_line *line;
    if (!tb_peek(&line, text, 0, err))
        return false;
    const char *at = line ? line->text + (*line->text == '"') : "";
    if (strlen(at) > 4 && el_str_is_nocase((el_str){at, 4}, "sep=") && at[4] > 0 &&
        strspn(at + 5, "\",;\t ") == strlen(at + 5)) {
        *delimiter = at[4];
        tb_consume_lines(text, 1);
    }
    return true;
}

bool tb_find_header(tb_cells *header, char *delimiter, tb_text *text, const tb_hints *hints,
                    el_arena *arena, el_error *err)
{
    static const char candidates[] = {0, '\t', ',', ';', '|'};
    sample best = {.score = -1}, s;
    *delimiter = hints->delimiter;
    if (!take_sep_line(delimiter, text, err))
        return false;
    const char given = *delimiter;
    for (size_t i = 0; i < (given ? 1 : sizeof candidates); i++) {
        const char tried = (char)(given ? given : candidates[i]);
        if (!read_sample(&s, text, tried, arena, err))
            return false;
        if (s.count)
            score_sample(&s, tried, hints->columns, hints->column_count);
        if (s.score > best.score) {
            best = s;
            *delimiter = tried;
        }
    }
    if (!best.count)
        return el_fail(err, ELIGO_ERR_REQUEST, "%s: it is empty", text->lines.name);
    *header = best.records[best.header];
    if (header->damaged)
        return el_fail(err, ELIGO_ERR_REQUEST,
                       el_str_starts(*best.records->cells, "PK") || strstr(text->lines.name, ".xls")
                           ? "%s: this is a workbook or an archive; save the sheet as CSV"
                           : "%s: this is not a text file",
                       text->lines.name);
    if (best.header)
        wb_notice(&hints->observer, "%s: line %zu is the header, and what is above it is left out",
                  text->lines.name, header->line);
    tb_consume_lines(text, best.starts[best.header] + header->line_count);
    return true;
}
