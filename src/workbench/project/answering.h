/* Answering a version's rows, a chunk at a time: the labelled ones first, and then in the random
 * order in which they will be reviewed. */
#ifndef PJ_ANSWERING_H
#define PJ_ANSWERING_H

#include "eligo_kit.h"
#include "workbench/project/version.h"

enum { PJ_MAX_CHUNK = 128 };

typedef struct {
    pj_database *database;
    const pj_version *version;
    /* Opens the version's decider, if a row needs it. That stays the caller's. */
    bool (*open)(eligo_decider **decider, const pj_version *version, void *context, el_error *err);
    const wb_observer *observer;
    bool labelled_only;
    int64_t cursor; /* 0 at first, and whenever rows were added */
} pj_answering;

/* Answers up to `limit` rows. *count is 0 once there are none left. It fails if the decider has
 * stopped working, or is not the one that gave the version's other answers. */
bool pj_answer_some(size_t *count, pj_answering *answering, size_t limit, el_error *err);

#endif
