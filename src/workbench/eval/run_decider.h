/* What reports and calibrations need to know of the decider that made a run. */
#ifndef EV_RUN_DECIDER_H
#define EV_RUN_DECIDER_H

#include "workbench/eval/results.h"

/* The threshold of a decider that has none of its own. */
#define EV_DEFAULT_THRESHOLD 0.9

double ev_decider_threshold(const ev_run *run);
bool ev_decider_is_calibrated(const ev_run *run);

/* These write the member "decider": all that the run says of it, or only what tells it from other
 * deciders. */
void ev_put_decider(el_buffer *out, const ev_run *run);
void ev_put_decider_identity(el_buffer *out, const ev_run *run);

#endif
