#include "app/report/view.h"

#include "app/report/tables.h"
#include "app/terminal/columns.h"

enum {
    MAX_MATRICES = 4,
    MAX_MATRIX_OPTIONS = 10,
    MAX_MISTAKES = 8,
    MAX_PAIRS = 5,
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

static void put_sentences(el_buffer *out, const ev_report *report, size_t first)
{
    for (size_t i = first; i < report->summary_count + report->warning_count; i++) {
        cli_put_shown(out, report->sentences[i], SIZE_MAX);
        el_put(out, "\n");
    }
}

static void put_question(el_buffer *out, const ev_matrix *matrix)
{
    el_buffer rows = {0};
    cli_table_of_options(&rows, matrix, MAX_MATRIX_OPTIONS);
    put_table(out, &rows, "lrrrrr");
    if (matrix->option_count <= MAX_MATRIX_OPTIONS) {
        cli_table_of_confusion(&rows, matrix);
        put_table(out, &rows, "lrrrrrrrrrr");
    } else {
        cli_table_of_confused_pairs(&rows, matrix, MAX_PAIRS);
        put_table(out, &rows, "llr");
    }
}

void cli_view_report(el_buffer *out, const ev_report *report)
{
    const bool shows_matrices = report->matrix_count - report->tags.count <= MAX_MATRICES;
    el_buffer rows = {0};
    cli_table_of_scores(&rows, report, 1);
    put_table(out, &rows, "lr");
    cli_table_of_groups(&rows, report);
    put_table(out, &rows, "lrrr");
    cli_table_of_tags(&rows, report);
    put_table(out, &rows, "lrrrrr");
    for (size_t i = 0; shows_matrices && i < report->matrix_count; i++)
        if (!ev_is_tag(report, &report->matrices[i]))
            put_question(out, &report->matrices[i]);
    if (report->queue_cases)
        put_question(out, &report->queues);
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
    put_sentences(out, report, 0);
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
    for (const ev_report *r = comparison->reports; r < comparison->reports + comparison->count; r++)
        put_sentences(out, r, r->summary_count);
}
