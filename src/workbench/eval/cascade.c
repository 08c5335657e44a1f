/* Simulates a cascade from its stages' separate results. All stages share one threshold. */
#include <assert.h>
#include <math.h>

#include "workbench/eval/fitting.h"

enum { STEPS = 200 };

typedef struct {
    double threshold, accuracy, seconds, passed_on;
} point;

/* Adds one case to the sums. A stage that is asked any of its questions is charged its time for the
 * whole case. */
static void simulate_case(point *sum, const ev_case **const *stages, size_t count, size_t index)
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
        sum->seconds += isnan(stages[s][index]->seconds) ? 0 : stages[s][index]->seconds;
    sum->accuracy += right;
    sum->passed_on += deepest > 0;
}

static point simulate(const ev_case **const *stages, size_t count, size_t cases, double threshold)
{
    point sum = {.threshold = threshold};
    double scored = 0;
    for (size_t i = 0; i < cases; i++) {
        if (ev_is_scored(stages[0][i]))
            simulate_case(&sum, stages, count, i);
        scored += ev_is_scored(stages[0][i]);
    }
    return (point){.threshold = threshold,
                   .accuracy = sum.accuracy / scored,
                   .seconds = sum.seconds / scored,
                   .passed_on = sum.passed_on / scored};
}

static void put_point(el_buffer *out, point p)
{
    el_put_member_number(out, "threshold", p.threshold);
    el_put_member_number(out, "accuracy", p.accuracy);
    el_put_member_number(out, "mean_seconds", p.seconds);
    el_put_member_number(out, "passed_on", p.passed_on);
}

static void put_curve(el_buffer *out, const ev_run *runs, const ev_case **const *stages,
                      size_t count, double loss)
{
    const point last = simulate(stages + count - 1, 1, runs->count, 0);
    point best = {.threshold = NAN, .accuracy = NAN, .seconds = NAN, .passed_on = NAN};
    el_put(out, "{\"stages\":[");
    for (size_t s = 0; s < count; s++) {
        const point alone = simulate(stages + s, 1, runs->count, 0);
        el_put(out, s ? ",{" : "{");
        el_put_member_text(out, "name", runs[s].name);
        el_put_member_number(out, "accuracy", alone.accuracy);
        el_put_member_number(out, "mean_seconds", alone.seconds);
        el_put(out, "}");
    }
    el_put(out, "],\"curve\":[");
    for (size_t step = 0; step <= STEPS + 1;
         step++) { /* the last is above 1, so nothing stops early */
        const point p = simulate(stages, count, runs->count, (double)step / STEPS);
        if (isnan(best.threshold) && p.accuracy >= last.accuracy - loss - 1e-12)
            best = p;
        el_put(out, step ? ",{" : "{");
        put_point(out, p);
        el_put(out, "}");
    }
    el_put(out, "]");
    el_put_member_number(out, "max_loss", loss);
    put_point(out, best);
    el_put(out, "}");
}

bool ev_put_cascade(el_buffer *out, const ev_run *runs, size_t count, double loss, el_error *err)
{
    assert(count > 0);
    const ev_case ***stages = el_new(count, sizeof *stages);
    bool ok = stages || el_fail_memory(err);
    for (size_t s = 0; ok && s < count; s++)
        ok = ev_pair(&stages[s], runs, &runs[s], err);
    if (ok)
        put_curve(out, runs, stages, count, loss);
    for (size_t s = 0; stages && s < count; s++)
        free(stages[s]);
    free(stages);
    return ok;
}
