/* Choosing among runs on the same cases: gates first, then the tier, and then the cost. */
#ifndef EV_VERDICT_H
#define EV_VERDICT_H

#include "app/eval/gates.h"

/* Writes the comparison as JSON. *passed says whether any run passes the gates. */
bool ev_put_comparison(el_buffer *out, bool *passed, const ev_run *runs, size_t count,
                       const ev_gates *gates, el_error *err);

#endif
