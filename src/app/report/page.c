#include "app/report/page.h"

#include <string.h>

#include "app/report/about.h"
#include "app/report/charts.h"
#include "app/report/tables.h"

enum { STATE_CELLS = 400, MAX_MATRIX_OPTIONS = 30, MAX_OPEN_QUESTIONS = 4 };

static const char head[] =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'; img-src data:\">\n"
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
    ".warning{border-color:#d55e00;margin-top:.6em}dt{font-weight:600}dd{margin-bottom:.4em}\n"
    ".pictures{display:flex;flex-wrap:wrap;gap:1em}.pictures figure{width:190px}\n"
    ".pictures img{max-width:100%}.pictures figcaption{font-weight:400;overflow-wrap:anywhere}\n"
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

static void put_question(el_buffer *out, const ev_matrix *matrix, bool open)
{
    el_buffer rows = {0};
    el_put(out, open ? "<details open>" : "<details>");
    put_element(out, "summary", "Each option of ", matrix->question);
    if (matrix->option_count > 2)
        cli_table_of_confused_pairs(&rows, matrix, SIZE_MAX);
    put_table(out, &rows, "llr");
    cli_table_of_options(&rows, matrix, SIZE_MAX);
    put_table(out, &rows, "lr");
    if (matrix->option_count <= MAX_MATRIX_OPTIONS)
        cli_table_of_confusion(&rows, matrix);
    put_table(out, &rows, "lr");
    el_put(out, "</details>\n");
}

/* A results file may come from anyone, so its pictures are escaped like any other text. */
static void put_pictures(el_buffer *out, const ev_report *report)
{
    el_put(out, "<div class=\"pictures\">");
    for (const ev_mistake *m = report->mistakes; m < report->mistakes + report->mistake_count;
         m++) {
        if (!m->picture.size)
            continue;
        el_put(out, "<figure><img alt=\"The case's picture\" src=\"data:image/webp;base64,");
        cli_put_escaped(out, m->picture);
        el_put(out, "\"><figcaption>");
        put_element(out, "b", "", m->case_id);
        put_element(out, "span", "", m->question);
        put_element(out, "div", "answered: ", m->answer);
        put_element(out, "div", "expected: ", m->expected);
        el_put(out, "</figcaption></figure>\n");
    }
    el_put(out, "</div>");
}

static void put_box(el_buffer *out, const char *kind, const el_str *sentences, size_t first,
                    size_t count)
{
    if (!count)
        return;
    el_putf(out, "<div class=\"%s\">", kind);
    for (size_t i = first; i < first + count; i++)
        put_element(out, "p", "", sentences[i]);
    el_put(out, "</div>\n");
}

static void put_warnings(el_buffer *out, const ev_report *r)
{
    put_box(out, "verdict warning", r->sentences, r->summary_count, r->warning_count);
}

static void put_decision(el_buffer *out, const ev_report *report, bool with_warnings)
{
    el_buffer rows = {0};
    put_box(out, "verdict", report->sentences, 0, report->summary_count);
    if (with_warnings)
        put_warnings(out, report);
    cli_table_of_thresholds(&rows, report);
    put_table(out, &rows, "r");
    cli_put_provenance(out, report);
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
    cli_table_of_groups(&rows, report);
    put_table(out, &rows, "lr");
    cli_table_of_tags(&rows, report);
    put_table(out, &rows, "lr");
    for (const ev_matrix *m = report->matrices; m < report->matrices + report->matrix_count; m++)
        put_question(out, m,
                     alone && !ev_is_tag(report, m) &&
                         report->matrix_count - report->tags.count <= MAX_OPEN_QUESTIONS);
    if (report->queue_cases)
        put_question(out, &report->queues, alone);
    el_putf(out, "<details%s><summary>The surest mistakes (%zu)</summary>\n",
            alone || report->mistake_count <= 10 ? " open" : "", report->mistake_count);
    put_pictures(out, report);
    cli_table_of_mistakes(&rows, report, SIZE_MAX, STATE_CELLS);
    put_table(out, &rows, "lllrl");
    el_put(out, "</details>\n");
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
    put_decision(out, report, true);
    el_put(out, "<h2>The scores</h2>\n");
    put_scores(out, report, 1);
    el_put(out, "<h2>Where it goes wrong</h2>\n");
    put_details(out, report, true);
    cli_put_glossary(out);
    el_put(out, "</html>\n");
}

void cli_put_comparison_page(el_buffer *out, const ev_comparison *comparison)
{
    const ev_report *first = comparison->reports, *end = first + comparison->count;
    el_buffer rows = {0};
    put_heading(out, "A comparison on ", first->run);
    put_box(out, "verdict", comparison->reasons, 0, comparison->reason_count);
    for (const ev_report *report = first; report < end; report++)
        put_warnings(out, report);
    put_scores(out, first, comparison->count);
    cli_table_of_parity(&rows, comparison);
    put_table(out, &rows, "llr");
    for (const ev_report *report = first; report < end; report++) {
        put_element(out, "h2", "", el_str_of(report->name));
        put_decision(out, report, false);
        put_details(out, report, comparison->count == 1);
    }
    cli_put_glossary(out);
    el_put(out, "</html>\n");
}
