/* The thread that does a review's slow work: taking in rows, answering them, and learning. */
#ifndef RV_WORKER_H
#define RV_WORKER_H

#include "app/commands/session.h"
#include "base/thread.h"
#include "workbench/project/answering.h"

enum { RV_MAX_NOTICES = 12 };

typedef struct {
    /* Set by the caller, who also initialises the lock */
    pj_database *database;
    const cli_session *session; /* its hub and options */
    const char *folder;         /* for the project's own files */

    el_lock lock; /* guards the next group */
    bool is_stopping, has_news;
    char *new_input, *new_base; /* jobs that wait or run, or NULL */
    char activity[256];         /* empty while it is idle or answering */
    el_error fault;             /* that holds answering up; its status is ELIGO_OK if none does */
    el_error job_fault;         /* of the last job */
    char *notices[RV_MAX_NOTICES]; /* the latest, each once */
    size_t notice_count;

    /* The thread's own */
    el_thread thread;
    eligo_runtime *runtime;
    eligo_decider *decider;
    int64_t basis; /* of that decider */
    const char *noun;
    double next_look; /* at the input, for new rows */
} rv_worker;

/* Stop it even after a failure. */
bool rv_start_worker(rv_worker *worker, el_error *err);
void rv_stop_worker(rv_worker *worker);

/* Says that the versions or the labels have changed. */
void rv_wake(rv_worker *worker);

/* These start a job, and fail if one is under way. */
bool rv_take_in(rv_worker *worker, const char *path, el_error *err);
bool rv_learn(rv_worker *worker, const char *base, el_error *err);

/* Keeps a notice for the page, and prints it. Its context is the worker. */
void rv_notice(void *worker, const char *message);

/* Writes the members "busy", "activity", "fault", "job_fault" and "notices". */
void rv_put_worker(el_buffer *out, rv_worker *worker);

#endif
