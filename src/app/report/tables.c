/* A report's tables, for the terminal and the page alike. */
#include <math.h>
#include <string.h>

#include "app/terminal/columns.h"
#include "workbench/eval/report.h"

enum { NAME_CELLS = 32 };

static void put_cell(el_buffer *rows, const el_json *object, const char *key, size_t cells)
{
    el_put(rows, rows->size && !el_str_ends(el_buffer_str(rows), "\n") ? "\t" : "");
    cli_put_shown(rows, el_json_str(el_json_get(object, key)), cells);
}

static void put_share(el_buffer *rows, const el_json *tally)
{
    el_putf(rows, "\t%.0f of %.0f", el_member_number(tally, "right"),
            el_member_number(tally, "count"));
}

static void put_accuracy(el_buffer *rows, const el_json *scores, const el_json *report)
{
    const el_json *unit = el_json_get(
        scores,
        strcmp(el_member_text(report, "rules"), "typed-decisions") == 0 ? "answers" : "cases");
    el_put(rows, "\t");
    ev_put_score(rows, EV_ACCURACY, el_member_number_or_nan(unit, "accuracy"));
    if (el_member_number(unit, "count") > 0)
        el_putf(rows, " (%.1f-%.1f)", 100 * el_member_number(unit, "low"),
                100 * el_member_number(unit, "high"));
}

static void put_score_row(el_buffer *rows, ev_score score, const el_json *reports, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const double value = el_member_number_or_nan(&reports[i], ev_score_names[score]);
        any |= score == EV_DEVICE_MEMORY ? value > 0 : !isnan(value);
    }
    if (!any)
        return;
    if (score == EV_COVERAGE)
        el_putf(rows, "cases at %.3g or above", el_member_number(reports, "threshold"));
    else
        el_put(rows, ev_score_titles[score]);
    for (size_t i = 0; i < count; i++) {
        el_put(rows, "\t");
        ev_put_score(rows, score, el_member_number_or_nan(&reports[i], ev_score_names[score]));
    }
    el_put(rows, "\n");
}

void ev_table_of_scores(el_buffer *rows, const el_json *reports, size_t count)
{
    static const char *const units[] = {"cases", "answers"};
    el_put(rows, " ");
    for (size_t i = 0; i < count; i++)
        put_cell(rows, &reports[i], "name", NAME_CELLS);
    el_put(rows, "\naccuracy (95% interval)");
    for (size_t i = 0; i < count; i++)
        put_accuracy(rows, &reports[i], reports);
    for (size_t u = 0; u < EL_COUNT(units); u++) {
        el_putf(rows, "\n%s right", units[u]);
        for (size_t i = 0; i < count; i++)
            put_share(rows, el_json_get(&reports[i], units[u]));
    }
    el_put(rows, "\n");
    for (ev_score score = EV_ACCURACY + 1; score < EV_SCORES; score++)
        put_score_row(rows, score, reports, count);
}

void ev_table_of_groups(el_buffer *rows, const el_json *report)
{
    const el_json *groups = el_json_get(report, "groups");
    for (size_t i = 0; i < el_json_size(groups, EL_JSON_ARRAY); i++) {
        el_put(rows, i ? "" : "group\tcases right\taccuracy\tp95 latency\n");
        if (*el_member_text(&groups->items[i], "name"))
            put_cell(rows, &groups->items[i], "name", NAME_CELLS);
        else
            el_put(rows, "(none)");
        put_share(rows, el_json_get(&groups->items[i], "cases"));
        put_accuracy(rows, &groups->items[i], report);
        el_put(rows, "\t");
        ev_put_score(rows, EV_P95,
                     el_member_number_or_nan(&groups->items[i], ev_score_names[EV_P95]));
        el_put(rows, "\n");
    }
}

void ev_table_of_mistakes(el_buffer *rows, const el_json *report, size_t max_rows,
                          size_t state_cells)
{
    const el_json *mistakes = el_json_get(report, "mistakes");
    const size_t cells = el_max(state_cells / 2, 20);
    for (size_t i = 0; i < el_min(el_json_size(mistakes, EL_JSON_ARRAY), max_rows); i++) {
        const el_json *m = &mistakes->items[i];
        el_put(rows, i ? "" : "case\tquestion\tanswer\tp\texpected\tstate\n");
        put_cell(rows, m, "id", cells + 8);
        put_cell(rows, m, "question", cells);
        put_cell(rows, m, "answer", cells);
        if (el_json_truthy(el_json_get(m, "forbidden")))
            el_put(rows, " (forbidden)");
        else if (el_json_truthy(el_json_get(m, "destructive")))
            el_put(rows, " (destructive)");
        el_putf(rows, "\t%.3f", el_member_number(m, "probability"));
        put_cell(rows, m, "expected", cells);
        put_cell(rows, m, "state", state_cells);
        el_put(rows, "\n");
    }
}

void ev_table_of_confusion(el_buffer *rows, const el_json *matrix)
{
    const el_json *options = el_json_get(matrix, "options"),
                  *counts = el_json_get(matrix, "counts");
    put_cell(rows, matrix, "question", NAME_CELLS);
    el_put(rows, ": expected \\ answered");
    for (size_t i = 0; i < options->count; i++) {
        el_put(rows, "\t");
        cli_put_value(rows, &options->items[i], NAME_CELLS / 2);
    }
    for (size_t row = 0; row < options->count; row++) {
        el_put(rows, "\n");
        cli_put_value(rows, &options->items[row], NAME_CELLS);
        for (size_t i = 0; i < options->count; i++)
            el_putf(rows, "\t%s", counts->items[row].items[i].text);
    }
    el_put(rows, "\n");
}

void ev_table_of_parity(el_buffer *rows, const el_json *parity)
{
    for (size_t i = 0; i < el_json_size(parity, EL_JSON_ARRAY); i++) {
        const el_json *p = &parity->items[i];
        el_put(rows, i ? ""
                       : "parity of\twith\tequal answers\tlargest change\tequal token "
                         "counts\tcross the threshold\n");
        put_cell(rows, p, "other", NAME_CELLS);
        put_cell(rows, p, "first", NAME_CELLS);
        el_putf(rows, "\t%.0f of %.0f\t%.2g\t%.0f of %.0f\t%.0f\n",
                el_member_number(p, "equal_answers"), el_member_number(p, "answers"),
                el_member_number(p, "largest_change"), el_member_number(p, "equal_tokens"),
                el_member_number(p, "cases"), el_member_number(p, "crossings"));
    }
}
