/* Telling a decider that has stopped working from a request that it cannot answer. The first must
 * stop a run, so that it can be resumed; the second is that one row's or case's error. */
#ifndef WB_OUTAGE_H
#define WB_OUTAGE_H

#include "eligo_kit.h"
#include "protocol/description.h"

typedef enum {
    WB_SETTLED, /* an answer, or a refusal of this request */
    WB_SUSPECT, /* such as HTTP 500 or a timeout: the request's fault only if others are answered */
    WB_OUTAGE   /* a server that is out of reach, or a damaged model */
} wb_outcome;

wb_outcome wb_outcome_of(eligo_status status, const el_description *decider);

/* Whether the decider works just now. It is asked `probe`, a request that it answered before. If
 * that is NULL, it is asked these questions about a greeting. */
bool wb_is_answering(eligo_decider *decider, const el_description *description,
                     eligo_request *probe, const eligo_questions *questions);

#endif
