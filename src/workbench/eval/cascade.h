/* Plans a cascade by simulating it from a run of each stage. All stages share one threshold. */
#ifndef EV_CASCADE_H
#define EV_CASCADE_H

#include "workbench/eval/results.h"

#define EV_DEFAULT_MAX_LOSS 0.01

/* The curve's thresholds go from 0 to 1 in even steps, and then one step further, where no stage
 * but the last may answer. */
enum { EV_MAX_STAGES = 8, EV_CASCADE_STEPS = 200, EV_CASCADE_POINTS = EV_CASCADE_STEPS + 2 };

/* The means are over the scored cases, and NaN if there are none. */
typedef struct {
    double threshold, accuracy, mean_seconds;
    double passed_on; /* the share of cases that go beyond the first stage */
} ev_cascade_point;

typedef struct {
    const char *name;
    double accuracy, mean_seconds; /* when it answers alone */
} ev_cascade_stage;

/* It borrows the runs' names, and owns nothing. */
typedef struct {
    ev_cascade_stage stages[EV_MAX_STAGES];
    size_t stage_count;
    ev_cascade_point curve[EV_CASCADE_POINTS];
    double max_loss;
    /* The first point that is at most `max_loss` less accurate than the last stage; all NaN if
     * there is none. */
    ev_cascade_point chosen;
} ev_cascade_plan;

/* Takes 1 to EV_MAX_STAGES runs, the first stage's first. Fails unless they have the same cases. */
bool ev_plan_cascade(ev_cascade_plan *plan, const ev_run *runs, size_t count, double max_loss,
                     el_error *err);

/* Writes it as JSON. */
void ev_put_cascade_plan(el_buffer *out, const ev_cascade_plan *plan);

#endif
