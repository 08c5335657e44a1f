#include "workbench/eval/cascade.h"

#include <math.h>

/* A refusal comes at once. An answer that was not timed leaves the mean unknown. */
static double seconds_of(const ev_case *c)
{
    return c->error.size && isnan(c->seconds) ? 0 : c->seconds;
}

/* Adds one case to the sums. A stage that is asked any of its questions is charged its time for the
 * whole case. */
static void simulate_case(ev_cascade_point *sum, const ev_case **const *stages, size_t count,
                          size_t index)
{
    const ev_case *first = stages[0][index];
    size_t deepest = first->count ? 0 : count - 1;
    bool right = first->count;
    for (size_t q = 0; q < first->count; q++) {
        const ev_answer *current = &first->answers[q];
        for (size_t s = 1; s < count && (!current->p || current->p[current->pick] < sum->threshold);
             s++) {
            if (!stages[s][index]->error.size)
                current = &stages[s][index]->answers[q];
            deepest = el_max(deepest, s);
        }
        right &= ev_answer_is_right(current) || !ev_is_labelled(current);
    }
    for (size_t s = 0; s <= deepest; s++)
        sum->mean_seconds += seconds_of(stages[s][index]);
    sum->accuracy += right;
    sum->passed_on += deepest > 0;
}

static ev_cascade_point simulate(const ev_case **const *stages, size_t count, size_t cases,
                                 double threshold)
{
    ev_cascade_point sum = {.threshold = threshold};
    double scored = 0;
    for (size_t i = 0; i < cases; i++) {
        if (ev_is_scored(stages[0][i]))
            simulate_case(&sum, stages, count, i);
        scored += ev_is_scored(stages[0][i]);
    }
    return (ev_cascade_point){.threshold = threshold,
                              .accuracy = sum.accuracy / scored,
                              .mean_seconds = sum.mean_seconds / scored,
                              .passed_on = sum.passed_on / scored};
}

static void choose_point(ev_cascade_plan *plan)
{
    const double min_accuracy = plan->stages[plan->stage_count - 1].accuracy - plan->max_loss;
    for (size_t i = 0; i < EV_CASCADE_POINTS; i++) {
        if (plan->curve[i].accuracy >= min_accuracy - 1e-12) {
            plan->chosen = plan->curve[i];
            return;
        }
    }
    plan->chosen = (ev_cascade_point){
        .threshold = NAN, .accuracy = NAN, .mean_seconds = NAN, .passed_on = NAN};
}

static void fill_plan(ev_cascade_plan *plan, const ev_run *runs, const ev_case **const *stages)
{
    for (size_t s = 0; s < plan->stage_count; s++) {
        const ev_cascade_point alone = simulate(stages + s, 1, runs->count, 0);
        plan->stages[s] = (ev_cascade_stage){
            .name = runs[s].name, .accuracy = alone.accuracy, .mean_seconds = alone.mean_seconds};
    }
    for (size_t i = 0; i < EV_CASCADE_POINTS; i++)
        plan->curve[i] =
            simulate(stages, plan->stage_count, runs->count, (double)i / EV_CASCADE_STEPS);
    choose_point(plan);
}

bool ev_plan_cascade(ev_cascade_plan *plan, const ev_run *runs, size_t count, double max_loss,
                     el_error *err)
{
    if (!count || count > EV_MAX_STAGES)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "a cascade has 1 to %d stages", EV_MAX_STAGES);
    const ev_case **stages[EV_MAX_STAGES] = {0}; /* each in the order of the first run's cases */
    bool ok = true;
    *plan = (ev_cascade_plan){.stage_count = count, .max_loss = max_loss};
    for (size_t s = 0; ok && s < count; s++)
        ok = ev_check_complete(&runs[s], err) && ev_pair(&stages[s], runs, &runs[s], false, err);
    if (ok)
        fill_plan(plan, runs, stages);
    for (size_t s = 0; s < count; s++)
        free(stages[s]);
    return ok;
}
