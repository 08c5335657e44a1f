#include "app/report/tally.h"

#include <inttypes.h>

#include "app/terminal/columns.h"
#include "app/terminal/output.h"

enum { NAME_CELLS = 32, BAR_CELLS = 20 };

/* Appends the rows of the column whose counts start at `first`, and returns where they end. */
static size_t put_column(el_buffer *rows, const bt_tally *tally, size_t first)
{
    const el_str column = tally->counts[first].column;
    double total = 0;
    size_t end = first;
    for (; end < tally->size && el_str_equal(tally->counts[end].column, column); end++)
        total += (double)tally->counts[end].count;
    for (size_t i = first; i < end; i++) {
        const struct bt_count *answer = &tally->counts[i];
        if (i == first)
            cli_put_shown(rows, column, NAME_CELLS);
        el_put(rows, "\t");
        cli_put_shown(rows, answer->value, NAME_CELLS);
        el_putf(rows, "\t%" PRIu64 "\t", answer->count);
        cli_put_bar(rows, total > 0 ? (double)answer->count / total : 0, BAR_CELLS);
        el_put(rows, "\n");
    }
    return end;
}

void cli_put_tally(el_buffer *out, const bt_tally *tally)
{
    el_buffer rows = {0};
    for (size_t first = 0; first < tally->size;)
        first = put_column(&rows, tally, first);
    cli_put_columns(out, &rows, "llrl");
}
