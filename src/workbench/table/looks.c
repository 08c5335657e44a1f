#include "workbench/table/looks.h"

#include <string.h>

#include "workbench/table/names.h"

enum { MAX_WORD_BYTES = 20, MIN_SENTENCE_WORDS = 4 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool tb_is_figure(el_str cell)
{
    size_t digits = 0, letters = 0;
    for (size_t i = 0; i < cell.size; i++) {
        const unsigned char c = (unsigned char)cell.data[i];
        digits += is_digit(cell.data[i]);
        letters += ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c >= 0xC0;
    }
    return digits && digits >= letters;
}

static el_str cell_at(const tb_cells *record, size_t column)
{
    return column < record->count ? el_str_trim(record->cells[column]) : el_str_of("");
}

bool tb_is_column_of_figures(const tb_cells *records, size_t count, size_t column)
{
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        const el_str cell = cell_at(&records[i], column);
        if (cell.size && !tb_is_figure(cell))
            return false;
        has_any |= cell.size > 0;
    }
    return has_any;
}

static bool is_among(el_str cell, const char *words)
{
    for (el_str rest = el_str_of(words); cell.size <= MAX_WORD_BYTES && rest.size;)
        if (tb_same_name(cell, el_str_next(&rest, ',')))
            return true;
    return false;
}

bool tb_is_common_name(el_str cell)
{
    return is_among(el_str_trim(cell),
                    "id, n, key, name, date, timestamp, text, message, messages, subject, body, "
                    "content, comment, comments, description, summary, title, review, feedback, "
                    "sentence, input, prompt, state, label, category, file, path, filename");
}

/* A form's questions are long too, but end with a mark of their own. */
static bool is_sentence(el_str cell)
{
    size_t words = 1;
    for (size_t i = 1; i < cell.size; i++)
        words += cell.data[i] == ' ' && cell.data[i - 1] != ' ';
    return words >= MIN_SENTENCE_WORDS && !strchr("?:)]*", cell.data[cell.size - 1]);
}

static bool is_value(const tb_cells *records, size_t count, size_t column)
{
    const el_str cell = cell_at(records, column);
    if (!cell.size)
        return false;
    if ((is_digit(*cell.data) && tb_is_figure(cell)) || is_sentence(cell) ||
        (el_str_contains(cell, "@") && el_str_contains(cell, ".")))
        return true;
    /* A name that recurs with its neighbour is only the header again. */
    const size_t other = column ? 0 : 1;
    for (size_t i = 1; i < count; i++)
        if (el_str_equal(cell, cell_at(&records[i], column)) &&
            !el_str_equal(cell_at(records, other), cell_at(&records[i], other)))
            return true;
    return false;
}

tb_look tb_look_of(const tb_cells *records, size_t count)
{
    bool has_value = false, has_name = false;
    for (size_t i = 0; i < records->count; i++) {
        const el_str cell = cell_at(records, i);
        /* pandas leaves the name of its index blank. */
        if ((cell.size ? !is_digit(*cell.data) : !i) && !tb_is_figure(cell) &&
            tb_is_column_of_figures(records + 1, count - 1, i))
            return TB_LOOKS_LIKE_NAMES;
        has_value |= is_value(records, count, i);
        has_name |= tb_is_common_name(cell);
    }
    if (has_value && !tb_is_common_name(cell_at(records, 0)))
        return TB_LOOKS_LIKE_DATA;
    return has_name ? TB_LOOKS_LIKE_NAMES : TB_LOOKS_UNCLEAR;
}

bool tb_is_total(const tb_cells *record)
{
    size_t seen = 0;
    for (size_t i = 0; i < record->extent; i++) {
        el_str cell = cell_at(record, i);
        if (!cell.size)
            continue;
        cell.size -= el_str_ends(cell, ":");
        const bool fits = seen++ ? tb_is_figure(cell)
                                 : is_among(cell, "total, totals, grand total, sum, summe, gesamt");
        if (!fits)
            return false;
    }
    return seen > 0;
}
