#include "workbench/table/header.h"

#include <assert.h>

#include "workbench/table/looks.h"
#include "workbench/table/names.h"

static bool has_all(const tb_cells *record, const tb_hints *hints)
{
    tb_name_index names = {0};
    bool all = hints->column_count > 0;
    for (size_t i = 0; all && i < record->count; i++)
        all = tb_index_name(&names, record->cells[i], i);
    for (size_t i = 0; all && i < hints->column_count; i++)
        for (el_str list = hints->columns[i]; all && list.size;)
            all = tb_look_up(&names, tb_take_name(&list, &names)) != SIZE_MAX;
    tb_name_index_free(&names);
    return all;
}

/* Estimates the table's number of columns, so that titles above the header can be told by their few
 * cells. Among the records whose cell count is shared by at least a third of the sample, it takes
 * the largest extent. For records of 1, 4, 4, 4 and 6 cells, that is 4. */
static size_t typical_width(const tb_cells *records, size_t count)
{
    size_t width = 1;
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < count; j++)
            alike += records[j].count == records[i].count;
        if (3 * alike >= count)
            width = el_max(width, records[i].extent);
    }
    return width;
}

static bool is_blank_after(const tb_cells *record)
{
    return record[1].line > record->line + record->line_count;
}

/* A record that reaches the last column is no title, however many of its names are blank. */
static bool is_title(const tb_cells *record, size_t width)
{
    const el_str first = el_str_trim(record->cells[0]);
    return record->extent < width &&
           (2 * record->filled <= width || el_str_ends(first, ":") || el_str_starts(first, "#"));
}

/* The record after a block such as "Account:,123", which a blank line sets off from rows that have
 * none between them. 0 if there is no such block. */
static size_t after_preamble(const tb_cells *records, size_t count, size_t width)
{
    size_t next = 1;
    while (next < count && !is_blank_after(&records[next - 1]))
        next++;
    if (next + 1 >= count || is_blank_after(&records[next]) || records[next].extent < width)
        return 0;
    const tb_look look = tb_look_of(records + next, count - next);
    const el_str first = el_str_trim(records->cells[0]);
    if (width == 1)
        return next == 1 && look != TB_LOOKS_LIKE_DATA &&
               (look == TB_LOOKS_LIKE_NAMES || !tb_is_common_name(first));
    const bool is_narrow = records->extent < width || el_str_ends(first, ":");
    return is_narrow && look == TB_LOOKS_LIKE_NAMES ? next : 0;
}

static size_t after_titles(const tb_cells *records, size_t count, size_t width)
{
    size_t next = 0;
    while (next < count && is_title(&records[next], width))
        next++;
    if (!next || next == count)
        return 0;
    /* Right above rows, a line with the table's cells is a header whose last names are blank. */
    const tb_cells *above = &records[next - 1];
    const bool is_header = above->count >= width && !is_blank_after(above) &&
                           tb_look_of(records + next, count - next) == TB_LOOKS_LIKE_DATA;
    return is_header ? next - 1 : next;
}

/* A lone name such as "message" near the top heads one column, whatever the lines around it hold,
 * unless a wider header follows it. SIZE_MAX if there is none. */
static size_t find_lone_name(const tb_cells *records, size_t count)
{
    enum { MAX_TITLES = 5 };
    for (size_t i = 0; i + 1 < el_min(count, MAX_TITLES); i++) {
        const bool is_comment = el_str_starts(records[i].cells[0], "#");
        if (!is_comment && records[i].filled > 1)
            break;
        if (!is_comment && tb_is_common_name(records[i].cells[0]) && !is_blank_after(&records[i]) &&
            tb_look_of(records + i + 1, count - i - 1) != TB_LOOKS_LIKE_NAMES &&
            (!i || el_str_starts(records[i - 1].cells[0], "#") || is_blank_after(&records[i - 1])))
            return i;
    }
    return SIZE_MAX;
}

tb_header_choice tb_choose_header(const tb_cells *records, size_t count, const tb_hints *hints)
{
    assert(count > 0);
    if (hints->reading.no_header || hints->reading.header_row)
        return (tb_header_choice){.is_named = has_all(records, hints)};
    for (size_t i = 0; i < count; i++)
        if (has_all(&records[i], hints))
            return (tb_header_choice){.index = i, .is_named = true};
    const size_t width = typical_width(records, count), lone = find_lone_name(records, count);
    if (lone != SIZE_MAX && (width == 1 || hints->reading.delimiter))
        return (tb_header_choice){.index = lone};
    const size_t index = after_titles(records, count, width);
    if (index && tb_look_of(records + index, count - index) == TB_LOOKS_LIKE_NAMES &&
        records[index].extent == width)
        return (tb_header_choice){.index = index};
    return (tb_header_choice){.index = el_max(index, after_preamble(records, count, width))};
}
