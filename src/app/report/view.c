/* Reports on a terminal. */
#include "app/terminal/columns.h"
#include "workbench/eval/report.h"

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

void ev_view_report(el_buffer *out, const el_json *report, const void *context)
{
    const el_json *matrices = el_json_get(report, "confusion"),
                  *failure = el_json_at(el_json_get(report, "failures"), 0);
    el_buffer rows = {0};
    (void)context;
    ev_table_of_scores(&rows, report, 1);
    put_table(out, &rows, "lr");
    ev_table_of_groups(&rows, report);
    put_table(out, &rows, "lrrr");
    for (size_t i = 0; matrices->count <= MAX_MATRICES && i < matrices->count; i++) {
        if (el_json_get(&matrices->items[i], "options")->count <= MAX_MATRIX_OPTIONS)
            ev_table_of_confusion(&rows, &matrices->items[i]);
        put_table(out, &rows, "lrrrrrrrrrr");
    }
    ev_table_of_mistakes(&rows, report, MAX_MISTAKES, STATE_CELLS);
    el_put(out, rows.size ? "The surest mistakes\n" : "");
    put_table(out, &rows, "lllrll");
    if (failure) {
        el_put(out, "The first failure: ");
        cli_put_value(out, el_json_get(failure, "error"), SIZE_MAX);
        el_put(out, "\n");
    }
    el_put(out, matrices->count > MAX_MATRICES ? "--html and --json have the confusion matrices.\n"
                                               : "");
}

void ev_view_comparison(el_buffer *out, const el_json *comparison, const void *context)
{
    const el_json *candidates = el_json_get(comparison, "candidates"),
                  *reasons = el_json_get(comparison, "reasons");
    el_buffer rows = {0};
    (void)context;
    for (size_t i = 0; i < candidates->count; i += CANDIDATES_PER_TABLE) {
        ev_table_of_scores(&rows, candidates->items + i,
                           el_min(CANDIDATES_PER_TABLE, candidates->count - i));
        put_table(out, &rows, "lrrrrr");
    }
    ev_table_of_parity(&rows, el_json_get(comparison, "parity"));
    put_table(out, &rows, "llrrrr");
    for (size_t i = 0; i < reasons->count; i++) {
        cli_put_value(out, &reasons->items[i], SIZE_MAX);
        el_put(out, "\n");
    }
}
