#include "app/report/tables.h"

#include <math.h>

#include "app/terminal/columns.h"
#include "workbench/eval/figures.h"

enum { NAME_CELLS = 32 };

/* Any cell but the first of its row. */
static void put_cell(el_buffer *rows, el_str text, size_t cells)
{
    el_put(rows, "\t");
    cli_put_shown(rows, text, cells);
}

static void put_score_cell(el_buffer *rows, ev_score score, double value)
{
    el_put(rows, "\t");
    ev_put_score(rows, score, value);
}

static void put_share(el_buffer *rows, const ev_tally *tally)
{
    el_putf(rows, "\t%.0f of %.0f", tally->right, tally->count);
}

static void put_accuracy(el_buffer *rows, const ev_scores *scores, ev_rules rules)
{
    const ev_tally *tally = ev_accuracy_tally(scores, rules);
    put_score_cell(rows, EV_ACCURACY, tally->right / tally->count);
    if (tally->count > 0)
        el_putf(rows, " (%.1f-%.1f)", 100 * tally->interval.low, 100 * tally->interval.high);
}

static void put_score_row(el_buffer *rows, ev_score score, const ev_report *reports, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const double value = reports[i].scores.of[score];
        any |= score == EV_DEVICE_MEMORY ? value > 0 : isfinite(value);
    }
    if (!any)
        return;
    if (score == EV_COVERAGE)
        el_putf(rows, "cases at %.3g or above", reports->threshold);
    else
        el_put(rows, ev_score_titles[score]);
    for (size_t i = 0; i < count; i++)
        put_score_cell(rows, score, reports[i].scores.of[score]);
    el_put(rows, "\n");
}

void cli_table_of_scores(el_buffer *rows, const ev_report *reports, size_t count)
{
    el_put(rows, " ");
    for (size_t i = 0; i < count; i++)
        put_cell(rows, el_str_of(reports[i].name), NAME_CELLS);
    el_put(rows, "\naccuracy (95% interval)");
    for (size_t i = 0; i < count; i++)
        put_accuracy(rows, &reports[i].scores, reports->run->rules);
    el_put(rows, "\ncases right");
    for (size_t i = 0; i < count; i++)
        put_share(rows, &reports[i].scores.cases);
    el_put(rows, "\nby the commonest label alone");
    for (size_t i = 0; i < count; i++)
        el_putf(rows, "\t%.0f of %.0f", reports[i].scores.baseline, reports[i].scores.cases.count);
    if (reports->scores.samples < reports->scores.cases.count) {
        el_put(rows, "\nindependent cases");
        for (size_t i = 0; i < count; i++)
            el_putf(rows, "\t%.0f", reports[i].scores.samples);
    }
    el_put(rows, "\nanswers right");
    for (size_t i = 0; i < count; i++)
        put_share(rows, &reports[i].scores.answers);
    el_put(rows, "\n");
    for (ev_score score = EV_ACCURACY + 1; score < EV_SCORES; score++)
        put_score_row(rows, score, reports, count);
}

void cli_table_of_groups(el_buffer *rows, const ev_report *report)
{
    if (report->group_count)
        el_put(rows, "group\tcases right\taccuracy\tp95 latency\n");
    for (size_t i = 0; i < report->group_count; i++) {
        const ev_group *group = &report->groups[i];
        const bool named = group->name.size && *group->name.data;
        cli_put_shown(rows, named ? group->name : el_str_of("(none)"), NAME_CELLS);
        put_share(rows, &group->scores.cases);
        put_accuracy(rows, &group->scores, report->run->rules);
        put_score_cell(rows, EV_P95, group->scores.of[EV_P95]);
        el_put(rows, "\n");
    }
}

void cli_table_of_mistakes(el_buffer *rows, const ev_report *report, size_t max_rows,
                           size_t state_cells)
{
    const size_t count = el_min(report->mistake_count, max_rows);
    const size_t cells = el_max(state_cells / 2, 20);
    if (count)
        el_put(rows, "case\tquestion\tanswer\tp\texpected\tstate\n");
    for (size_t i = 0; i < count; i++) {
        const ev_mistake *m = &report->mistakes[i];
        cli_put_shown(rows, m->case_id, cells + 8);
        put_cell(rows, m->question, cells);
        put_cell(rows, m->answer, cells);
        if (m->forbidden)
            el_put(rows, " (forbidden)");
        else if (m->destructive)
            el_put(rows, " (destructive)");
        el_putf(rows, "\t%.3f", m->probability);
        put_cell(rows, m->expected, cells);
        put_cell(rows, m->state, state_cells);
        el_put(rows, "\n");
    }
}

void cli_table_of_confusion(el_buffer *rows, const ev_matrix *matrix)
{
    const size_t n = matrix->option_count;
    cli_put_shown(rows, matrix->question, NAME_CELLS);
    el_put(rows, ": expected \\ answered");
    for (size_t column = 0; column < n; column++)
        put_cell(rows, matrix->options[column], NAME_CELLS / 2);
    el_put(rows, "\n");
    for (size_t row = 0; row < n; row++) {
        cli_put_shown(rows, matrix->options[row], NAME_CELLS);
        for (size_t column = 0; column < n; column++)
            el_putf(rows, "\t%zu", matrix->counts[row * n + column]);
        el_put(rows, "\n");
    }
}

static void put_percent(el_buffer *rows, double share)
{
    put_score_cell(rows, EV_ACCURACY, share);
}

static void put_option_score(el_buffer *rows, const ev_option_score *s)
{
    el_putf(rows, "\t%zu\t%zu", s->labelled, s->given);
    put_percent(rows, s->precision);
    put_percent(rows, s->recall);
    put_percent(rows, s->f1);
    el_put(rows, "\n");
}

#define OPTION_HEADINGS "\tlabels\tgiven\tprecision\trecall\tF1\n"

static size_t count_worse(const ev_matrix *m, size_t option)
{
    size_t count = 0;
    for (size_t k = 0; k < m->option_count; k++)
        count += m->scores[k].f1 < m->scores[option].f1 ||
                 (m->scores[k].f1 == m->scores[option].f1 && k < option);
    return count;
}

void cli_table_of_options(el_buffer *rows, const ev_matrix *m, size_t max_rows)
{
    const bool all = m->option_count <= max_rows;
    cli_put_shown(rows, m->question, NAME_CELLS);
    el_put(rows, all ? OPTION_HEADINGS : ": the weakest" OPTION_HEADINGS);
    for (size_t k = 0; k < m->option_count; k++) {
        if (!all && (isnan(m->scores[k].f1) || count_worse(m, k) >= max_rows))
            continue;
        cli_put_shown(rows, m->options[k], 2 * (size_t)NAME_CELLS);
        put_option_score(rows, &m->scores[k]);
    }
}

void cli_table_of_confused_pairs(el_buffer *rows, const ev_matrix *m, size_t max_rows)
{
    if (m->confusion_count)
        el_put(rows, "most confused: expected\tanswered\tcases\n");
    for (size_t i = 0; i < el_min(m->confusion_count, max_rows); i++) {
        cli_put_shown(rows, m->options[m->confusions[i].expected], NAME_CELLS + 12);
        put_cell(rows, m->options[m->confusions[i].answered], NAME_CELLS + 12);
        el_putf(rows, "\t%zu\n", m->confusions[i].count);
    }
}

void cli_table_of_tags(el_buffer *rows, const ev_report *report)
{
    if (!report->tags.count)
        return;
    el_put(rows, "tag, by its answer yes" OPTION_HEADINGS);
    for (const ev_matrix *m = report->matrices; m < report->matrices + report->matrix_count; m++) {
        if (!ev_is_tag(report, m))
            continue;
        cli_put_shown(rows, m->question, NAME_CELLS);
        put_option_score(rows, &m->scores[1]);
    }
    el_put(rows, "(all together)");
    put_option_score(rows, &report->tags.together);
}

void cli_table_of_thresholds(el_buffer *rows, const ev_report *report)
{
    if (report->point_count)
        el_put(rows, "threshold\tautomated\tcases\twrong\terror rate\tperhaps up to\n");
    for (const ev_operating_point *p = report->points; p < report->points + report->point_count;
         p++) {
        el_putf(rows, "%.4g", p->threshold);
        put_percent(rows, (double)p->covered / report->scores.cases.count);
        el_putf(rows, "\t%zu\t%zu", p->covered, p->wrong);
        put_percent(rows, (double)p->wrong / (double)p->covered);
        put_percent(rows, p->error_bound);
        el_put(rows, "\n");
    }
}

void cli_table_of_parity(el_buffer *rows, const ev_comparison *comparison)
{
    if (comparison->count > 1)
        el_put(rows, "parity of\twith\tequal answers\tlargest change\tequal token counts\t"
                     "cross the threshold\n");
    for (size_t i = 1; i < comparison->count; i++) {
        const ev_parity *p = &comparison->candidates[i].parity;
        cli_put_shown(rows, el_str_of(comparison->reports[i].name), NAME_CELLS);
        put_cell(rows, el_str_of(comparison->reports[0].name), NAME_CELLS);
        el_putf(rows, "\t%zu of %zu\t", p->equal_answers, p->answers);
        if (isnan(p->largest_change))
            el_put(rows, "-");
        else
            el_putf(rows, "%.2g", p->largest_change);
        el_putf(rows, "\t%zu of %zu\t%zu\n", p->equal_tokens, p->cases, p->crossings);
    }
}
