/* Finding a CSV file's delimiter and header, from its first records. */
#include <string.h>

#include "app/table/cells.h"
#include "app/table/names.h"
#include "app/terminal/output.h"

enum { SAMPLE = 40 };

/* The first records that are not blank, as one delimiter cuts them. */
typedef struct {
    tb_cells records[SAMPLE];
    size_t starts[SAMPLE]; /* lines ahead */
    size_t count;
    size_t header;
    bool named; /* the header has the wanted columns */
    double fitness;
} reading;

static bool is_title(const reading *r, size_t i, size_t width)
{
    const tb_cells *own = &r->records[i];
    const el_str first = el_str_trim(own->cells[0]);
    if (width == 1) /* only a blank line below it tells, where the others have none */
        return i + 2 < r->count && r->starts[i + 1] > r->starts[i] + own->line_count &&
               r->starts[i + 2] == r->starts[i + 1] + r->records[i + 1].line_count && !i;
    return 2 * own->filled <= width ||
           (own->reach < width && (el_str_ends(first, ":") || el_str_starts(first, "#")));
}

/* The most cells that a record fills, of those that a third of the records reach. */
static size_t usual_width(const reading *r)
{
    size_t width = 1;
    for (size_t i = 0; i < r->count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < r->count; j++)
            alike += r->records[j].count == r->records[i].count;
        width = 3 * alike >= r->count ? el_max(width, r->records[i].reach) : width;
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

static void judge(reading *r, char delimiter, const el_str *wanted, size_t wanted_count)
{
    const size_t width = usual_width(r);
    while (r->header < r->count && !has_all(&r->records[r->header], wanted, wanted_count))
        r->header++;
    r->named = r->header < r->count;
    if (!r->named)
        for (r->header = 0; r->header < r->count && is_title(r, r->header, width);)
            r->header++;
    r->header %= r->count;
    const size_t columns = r->records[r->header].count, below = r->count - r->header;
    size_t even = 0, clean = 0;
    for (const tb_cells *own = r->records + r->header; own < r->records + r->count; own++) {
        even += own->count == columns;
        clean += own->reach <= columns && own->count > 1;
    }
    /* Lines with commas right below one without may be a single column of prose. */
    const bool prose = delimiter == ',' && r->header && r->starts[r->header] == r->header;
    const bool table = columns > 1 && (!r->header || r->named ||
                                       (10 * even >= (prose ? 8 : 5) * below && below > 1));
    r->fitness = r->named * 8.0 +
                 (table ? (double)(even + clean) / (double)below + 1 - 1 / (double)columns : 0);
}

static bool sample(reading *r, tb_text *text, char delimiter, el_arena *arena, el_error *err)
{
    *r = (reading){0};
    for (size_t ahead = 0; r->count<SAMPLE; r->count += r->records[r->count].filled> 0) {
        if (!tb_read_cells(&r->records[r->count], text, ahead, delimiter, arena, err))
            return false;
        if (!r->records[r->count].line_count)
            break;
        r->starts[r->count] = ahead;
        ahead += r->records[r->count].line_count;
    }
    return true;
}

/* Excel's way to name the delimiter. */
static bool take_sep_line(char *delimiter, tb_text *text, el_error *err)
{
    const tb_line *line;
    if (!tb_peek(&line, text, 0, err))
        return false;
    const char *at = line ? line->text + (*line->text == '"') : "";
    if (strlen(at) > 4 && el_str_is_nocase((el_str){at, 4}, "sep=") && at[4] > 0 &&
        strspn(at + 5, "\",;\t ") == strlen(at + 5)) {
        *delimiter = at[4];
        tb_take_lines(text, 1);
    }
    return true;
}

bool tb_find_header(tb_cells *header, char *delimiter, tb_text *text, const el_str *wanted,
                    size_t wanted_count, el_arena *arena, el_error *err)
{
    static const char candidates[] = {0, '\t', ',', ';', '|'};
    reading best = {.fitness = -1}, r;
    if (!take_sep_line(delimiter, text, err))
        return false;
    const char given = *delimiter;
    for (size_t i = 0; i < (given ? 1 : sizeof candidates); i++) {
        const char tried = (char)(given ? given : candidates[i]);
        if (!sample(&r, text, tried, arena, err))
            return false;
        if (r.count)
            judge(&r, tried, wanted, wanted_count);
        if (r.fitness > best.fitness) {
            best = r;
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
        cli_say("%s: line %zu is the header, and what is above it is left out", text->lines.name,
                header->line);
    tb_take_lines(text, best.starts[best.header] + header->line_count);
    return true;
}
