#include "app/report/calibration_view.h"

#include <math.h>

#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "workbench/eval/figures.h"

enum { SHOWN_EVERY = 10, BAR_CELLS = 20, NAME_CELLS = 24 };

void cli_view_calibration(el_buffer *out, const ev_calibration *c)
{
    el_buffer rows = {0};
    el_put(&rows, "type\ttemperature\tanswers\n");
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++)
        el_putf(&rows, "%s\t%.2f\t%zu\n", el_question_type_name(type), c->temperatures[type],
                c->fitted_answers[type]);
    cli_put_columns(out, &rows, "lrr");
    if (!isnan(c->log_loss_before))
        el_putf(out, "\nOn %zu other cases, the log loss goes from %.3f to %.3f.\n",
                c->held_out_cases, c->log_loss_before, c->log_loss_after);
    if (!c->settings.wants_threshold)
        return;
    el_putf(out, "Act at %g or above: %zu of those cases are, with %zu wrong.\n",
            c->bound.threshold, c->bound.covered, c->bound.errors);
    el_putf(out, "With %g%% confidence, at most %g%% of such cases are wrong.\n",
            100 * c->settings.confidence, 100 * c->settings.max_error);
}

static void put_accuracy_and_time(el_buffer *rows, double accuracy, double seconds)
{
    el_putf(rows, "\t%.1f%%\t", 100 * accuracy);
    ev_put_score(rows, EV_P50, seconds);
}

/* Shows every tenth point, but not those that only repeat the first, and the chosen one. */
static void put_curve(el_buffer *rows, const ev_cascade_plan *plan)
{
    for (size_t i = 0; i < EV_CASCADE_POINTS; i++) {
        const ev_cascade_point *point = &plan->curve[i];
        const double passed_on = point->passed_on;
        const bool is_chosen = point->threshold == plan->chosen.threshold;
        if (!is_chosen && (i % SHOWN_EVERY || (i && passed_on == 0)))
            continue;
        el_putf(rows, "%s %.3f", is_chosen ? ">" : " ", point->threshold);
        put_accuracy_and_time(rows, point->accuracy, point->mean_seconds);
        el_putf(rows, "\t%.0f%%\t", 100 * passed_on);
        cli_put_bar(rows, passed_on, BAR_CELLS);
        el_put(rows, "\n");
    }
}

void cli_view_cascade_plan(el_buffer *out, const ev_cascade_plan *plan)
{
    const ev_cascade_stage *last = &plan->stages[plan->stage_count - 1];
    el_buffer rows = {0};
    el_put(&rows, "  threshold\taccuracy\tmean time\tpassed on\n");
    put_curve(&rows, plan);
    el_put(&rows, "  ");
    cli_put_shown(&rows, el_str_of(last->name), NAME_CELLS);
    el_put(&rows, " alone");
    put_accuracy_and_time(&rows, last->accuracy, last->mean_seconds);
    el_put(&rows, "\n");
    cli_put_columns(out, &rows, "lrrrl");
    el_putf(out, "\nThe cheapest threshold that loses at most %g points on these cases is %g.\n",
            100 * plan->max_loss, plan->chosen.threshold);
    if (plan->chosen.mean_seconds >= last->mean_seconds)
        el_put(out, "It is no faster than the last stage alone.\n");
}
