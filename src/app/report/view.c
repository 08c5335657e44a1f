#include "app/report/view.h"

#include "app/report/tables.h"
#include "app/terminal/columns.h"

enum {
    MAX_MATRICES = 4,
    MAX_MATRIX_OPTIONS = 10,
    MAX_MISTAKES = 8,
    STATE_CELLS = 32,
    CANDIDATES_PER_TABLE = 5
};

/* Frees the rows. */
static void put_table(el_buffer *out, el_buffer *rows, const char *alignments)
{
    const bool any = rows->size;
    cli_put_columns(out, rows, alignments);
    el_put(out, any ? "\n" : "");
}

void cli_view_report(el_buffer *out, const ev_report *report)
{
    const bool shows_matrices = report->matrix_count <= MAX_MATRICES;
    el_buffer rows = {0};
    cli_table_of_scores(&rows, report, 1);
    put_table(out, &rows, "lr");
    cli_table_of_groups(&rows, report);
    put_table(out, &rows, "lrrr");
    for (size_t i = 0; shows_matrices && i < report->matrix_count; i++) {
        if (report->matrices[i].option_count <= MAX_MATRIX_OPTIONS)
            cli_table_of_confusion(&rows, &report->matrices[i]);
        put_table(out, &rows, "lrrrrrrrrrr");
    }
    if (report->mistake_count)
        el_put(out, "The surest mistakes\n");
    cli_table_of_mistakes(&rows, report, MAX_MISTAKES, STATE_CELLS);
    put_table(out, &rows, "lllrll");
    if (report->failure_count) {
        el_put(out, "The first failure: ");
        cli_put_shown(out, report->failures[0].error, SIZE_MAX);
        el_put(out, "\n");
    }
    if (!shows_matrices)
        el_put(out, "--html and --json have the confusion matrices.\n");
}

void cli_view_comparison(el_buffer *out, const ev_comparison *comparison)
{
    el_buffer rows = {0};
    for (size_t i = 0; i < comparison->count; i += CANDIDATES_PER_TABLE) {
        cli_table_of_scores(&rows, comparison->reports + i,
                            el_min(CANDIDATES_PER_TABLE, comparison->count - i));
        put_table(out, &rows, "lrrrrr");
    }
    cli_table_of_parity(&rows, comparison);
    put_table(out, &rows, "llrrrr");
    for (size_t i = 0; i < comparison->reason_count; i++) {
        cli_put_shown(out, comparison->reasons[i], SIZE_MAX);
        el_put(out, "\n");
    }
}
