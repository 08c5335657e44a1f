/* Gates: limits on scores that a candidate must meet, read from a file. */
#ifndef EV_GATES_H
#define EV_GATES_H

#include "kit/common/config_file.h"
#include "workbench/eval/scores.h"

#define EV_DEFAULT_SIGNIFICANCE 0.05

typedef struct {
    const char *name; /* as in the file, such as "max_forbidden" */
    ev_score score;
    el_str group;            /* its data is NULL for all cases */
    el_str question, option; /* of a gate on one option's recall; otherwise their data is NULL */
    double limit;            /* NaN for the incumbent's own score */
} ev_gate;

/* Zeroed, there are none. */
typedef struct {
    el_config_file file;
    ev_gate *gates;
    size_t count;
    const char *incumbent;
    double threshold, significance; /* left as they are unless the file gives them */
} ev_gates;

/* Free the gates even after a failure. */
bool ev_gates_read(ev_gates *gates, const char *path, el_error *err);
void ev_gates_free(ev_gates *gates);

/* Fails at the incumbent's line in the file, since no run has that name. `example` is one's name.
 * The error goes where those of ev_gates_read() went. */
bool ev_refuse_incumbent(const ev_gates *gates, const char *example);

/* If so, a gate on the score is a minimum, and otherwise a maximum. */
static inline bool ev_higher_is_better(ev_score score)
{
    return score <= EV_COVERAGE;
}

#endif
