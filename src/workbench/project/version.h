/* A version of a project: what is asked of whom, and what is done with the answers. It never
 * changes, and a change makes another. */
#ifndef PJ_VERSION_H
#define PJ_VERSION_H

#include "workbench/project/input.h"
#include "workbench/rules/rule.h"
#include "workbench/table/row_mapping.h"

typedef struct {
    const char *note;
    const char *model;              /* NULL for a log's own replies. With heads, their base */
    const char *questions;          /* as JSON */
    const el_json *columns, *media; /* arrays of names: of the state, and of photos and clips */
    const char *rules;              /* as YAML, or NULL */
    double act, unsure;             /* NaN for none */
    const char *calibration;        /* as JSON, or NULL */
    el_str heads;                   /* a .learned file, or empty */
} pj_recipe;

/* Zeroed, it can be freed. It must not move. */
typedef struct pj_version {
    int64_t id;    /* 0 if there is none */
    int64_t basis; /* equal for versions whose decider gives the same probabilities */
    pj_recipe recipe;
    pj_input input;
    const el_json *decider; /* the description of the one that first answered, or NULL */
    eligo_questions *questions;
    rl_queues queues;
    tb_row_mapping mapping;
    double temperatures[ELIGO_SCORE + 1];
    double threshold; /* that was certified, or else `act` */
    el_arena arena;
} pj_version;

enum { PJ_CURRENT = 0, PJ_TRIAL = -1 };

/* Loads the version with that id, the current one, or the one that is on trial. Its id is 0 if
 * there is none, and it has the input even then. Free it even after a failure. */
bool pj_load_version(pj_version *version, pj_database *database, int64_t id, el_error *err);
void pj_version_free(pj_version *version);

/* Fails unless there is a current version. */
bool pj_load_current(pj_version *version, pj_database *database, el_error *err);

/* Checks the recipe, and adds it. It becomes the current version if it is the first, or if its
 * decider's answers are that one's. Otherwise it goes on trial. */
bool pj_add_version(int64_t *id, pj_database *database, const pj_recipe *recipe, el_error *err);

/* Gives the recipe the heads and the calibration of `from`, if it asks the same of the same model.
 */
bool pj_inherit(pj_recipe *recipe, const pj_version *from, el_error *err);

/* Makes a version the current one, and ends any trial. PJ_CURRENT does only the latter. */
bool pj_keep_version(pj_database *database, int64_t id, el_error *err);

/* Puts an earlier version on trial. */
bool pj_try_version(pj_database *database, int64_t id, el_error *err);

/* The request for a row. Free it even after a failure. */
bool pj_request_of(tb_request *request, const pj_version *version, const el_json *record,
                   el_error *err);

/* Applies the calibration to all the questions' probabilities. */
void pj_calibrate(double *probabilities, const pj_version *version);

#endif
