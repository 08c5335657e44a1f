/* libeligo-workbench, through which the Python package reaches the workbench. It is private to that
 * package, so its functions and their JSON may change in any release. */
#ifndef PY_DOOR_H
#define PY_DOOR_H

#include "base/json.h"
#include "workbench/eval/cases.h"
#include "workbench/learn/base.h"

/* `share` is below 0 if it is not known. Anything but 0 stops the work. */
typedef int py_progress_fn(const char *noun, uint64_t done, double share);

/* Does the job "batch", "learn", "evaluate" or "calibrate", with the settings of a JSON object, and
 * gives the JSON that the command prints. `base` is a student's or a head's. */
ELIGO_API eligo_status eligo_workbench_run(char **json, const char *job, const char *settings,
                                           eligo_decider *decider, const eligo_decider *base,
                                           eligo_notice_fn *notice, py_progress_fn *progress,
                                           eligo_error **error);

/* Gives the queue of a result as JSON. `rules` and `state` are JSON too. */
ELIGO_API eligo_status eligo_workbench_queue(char **json, const char *rules,
                                             const eligo_result *result, const char *state,
                                             eligo_error **error);

/* ---- For jobs.c ---- */

typedef struct {
    const el_json *settings;
    eligo_decider *decider;
    ln_base_settings base;
    ev_suite_settings cases; /* its path and its mapping serve a batch too */
    wb_observer observer;
    el_buffer reply;
} py_call;

/* NULL if the setting is absent. */
const char *py_text(const py_call *call, const char *key);

bool py_batch(py_call *call, el_error *err);
bool py_learn(py_call *call, el_error *err);
bool py_evaluate(py_call *call, el_error *err);
bool py_calibrate(py_call *call, el_error *err);

#endif
