#include "app/report/page.h"

#include <string.h>

#include "app/report/charts.h"
#include "app/report/tables.h"

enum { STATE_CELLS = 400, MAX_MATRIX_OPTIONS = 30 };

static const char head[] =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark}\n"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:1100px;margin:2em auto;padding:0 1em}\n"
    "h2{margin-top:1.6em}summary{cursor:pointer;margin:.6em 0}\n"
    ".scroll{overflow-x:auto}\n"
    "table{border-collapse:collapse;margin:.6em 0 1em;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.2em .7em;border-bottom:1px solid #8884;vertical-align:top;text-align:left}\n"
    ".r{text-align:right;white-space:nowrap}td:last-child{overflow-wrap:anywhere}\n"
    ".verdict{border-left:4px solid #0072b2;background:#8881;padding:.2em 1em}\n"
    ".verdict p:first-child{font-weight:600}\n"
    ".key{border-left:14px solid;padding:0 1em 0 .4em}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(300px,1fr));gap:1em}\n"
    "figure{margin:0}figcaption{font-weight:600}svg text{font-size:11px;fill:currentColor}\n"
    ".grid{stroke:#8883}.ideal{stroke:#888;stroke-dasharray:4 4}\n"
    "</style>\n";

static void put_element(el_buffer *out, const char *tag, const char *before, el_str text)
{
    el_putf(out, "<%s>%s", tag, before);
    cli_put_escaped(out, text);
    el_putf(out, "</%s>\n", tag);
}

/* Frees the rows. `alignments` has 'l' or 'r' for each column, and its last applies to any further
 * columns. */
static void put_table(el_buffer *out, el_buffer *rows, const char *alignments)
{
    el_str rest = el_buffer_str(rows);
    el_put(out, rest.size ? "<div class=\"scroll\"><table>\n" : "");
    for (size_t at = 0, column = 0, line = 0; at < rest.size; at++) {
        const el_str cell = {rest.data + at, strcspn(rest.data + at, "\t\n")};
        el_putf(out, "%s<%s%s>", column ? "" : "<tr>", line ? "td" : "th",
                alignments[el_min(column, strlen(alignments) - 1)] == 'r' ? " class=\"r\"" : "");
        cli_put_escaped(out, cell);
        el_put(out, line ? "</td>" : "</th>");
        at += cell.size;
        column = rest.data[at] == '\t' ? column + 1 : 0;
        line += !column;
        el_put(out, column ? "" : "\n");
    }
    el_put(out, rest.size ? "</table></div>\n" : "");
    out->failed |= rows->failed;
    el_buffer_free(rows);
}

static void put_matrices(el_buffer *out, const ev_report *report)
{
    el_buffer rows = {0};
    el_putf(out, "<details><summary>Confusion matrices (%zu)</summary>\n", report->matrix_count);
    for (size_t i = 0; i < report->matrix_count; i++) {
        const ev_matrix *matrix = &report->matrices[i];
        if (matrix->option_count <= MAX_MATRIX_OPTIONS)
            cli_table_of_confusion(&rows, matrix);
        else
            put_element(out, "p", "Too many options to show; --json has them: ", matrix->question);
        put_table(out, &rows, "lr");
    }
    el_put(out, "</details>\n");
}

static void put_failures(el_buffer *out, const ev_report *report)
{
    el_put(out, "<details open><summary>Failed requests</summary>\n");
    for (size_t i = 0; i < report->failure_count; i++) {
        put_element(out, "b", "", report->failures[i].case_id);
        put_element(out, "p", "", report->failures[i].error);
    }
    el_put(out, "</details>\n");
}

static void put_details(el_buffer *out, const ev_report *report, bool alone)
{
    el_buffer rows = {0};
    put_element(out, "h2", "", el_str_of(report->name));
    cli_table_of_groups(&rows, report);
    put_table(out, &rows, "lr");
    el_putf(out, "<details%s><summary>The surest mistakes (%zu)</summary>\n",
            alone || report->mistake_count <= 10 ? " open" : "", report->mistake_count);
    cli_table_of_mistakes(&rows, report, SIZE_MAX, STATE_CELLS);
    put_table(out, &rows, "lllrl");
    el_put(out, "</details>\n");
    put_matrices(out, report);
    if (report->failure_count)
        put_failures(out, report);
}

static void put_heading(el_buffer *out, const char *before, const ev_run *run)
{
    el_put(out, head);
    put_element(out, "title", "Eligo: ", el_str_of(run->suite));
    put_element(out, "h1", before, el_str_of(run->suite));
}

static void put_scores(el_buffer *out, const ev_report *reports, size_t count)
{
    el_buffer rows = {0};
    cli_put_charts(out, reports, count);
    cli_table_of_scores(&rows, reports, count);
    put_table(out, &rows, "lr");
}

void cli_put_report_page(el_buffer *out, const ev_report *report)
{
    put_heading(out, "Scores on ", report->run);
    put_scores(out, report, 1);
    put_details(out, report, true);
    el_put(out, "</html>\n");
}

void cli_put_comparison_page(el_buffer *out, const ev_comparison *comparison)
{
    el_buffer rows = {0};
    put_heading(out, "A comparison on ", comparison->reports[0].run);
    el_put(out, "<div class=\"verdict\">");
    for (size_t i = 0; i < comparison->reason_count; i++)
        put_element(out, "p", "", comparison->reasons[i]);
    el_put(out, "</div>\n");
    put_scores(out, comparison->reports, comparison->count);
    cli_table_of_parity(&rows, comparison);
    put_table(out, &rows, "llr");
    for (size_t i = 0; i < comparison->count; i++)
        put_details(out, &comparison->reports[i], comparison->count == 1);
    el_put(out, "</html>\n");
}
