/* Choosing among runs on the same cases. A run must pass the gates, and be in the top tier: not
 * significantly less accurate than the leader, by McNemar's test. Of those, the fastest wins, and
 * then the smallest. */
#ifndef EV_VERDICT_H
#define EV_VERDICT_H

#include "workbench/eval/gates.h"

/* Writes the comparison as JSON. *passed says whether any run passes the gates. */
bool ev_put_comparison(el_buffer *out, bool *passed, const ev_run *runs, size_t count,
                       const ev_gates *gates, el_error *err);

#endif
