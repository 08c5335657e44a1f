/* Scoring the queues that rules give. */
#ifndef EV_QUEUES_H
#define EV_QUEUES_H

#include "workbench/eval/results.h"
#include "workbench/rules/rule.h"

/* Sets c->expected_queue: `label` if that is not empty, or else what the rules make of the case's
 * labels, if those decide it. It fails if the rules do not fit the case. */
bool ev_expect_queue(ev_case *c, const rl_queues *queues, const eligo_questions *questions,
                     const el_json *record, el_str label, el_error *err);

/* Sets c->queue from its probabilities, if it has any. */
bool ev_assign_queue(ev_case *c, const rl_queues *queues, const eligo_questions *questions,
                     const el_json *record, el_error *err);

#endif
