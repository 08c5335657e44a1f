/* Gathers the runs to compare: from files of results, or from programs that write them. */
#ifndef EV_LINEUP_H
#define EV_LINEUP_H

#include "base/map.h"
#include "workbench/eval/results.h"
#include "workbench/observer.h"

enum { EV_MAX_CANDIDATES = 64 };

/* Zeroed, it is empty. Free it even after a failure. */
typedef struct {
    ev_run runs[EV_MAX_CANDIDATES];
    const char *sources[EV_MAX_CANDIDATES]; /* each run's file or model; borrowed */
    size_t count;
    el_map notices; /* that have been passed on */
    el_arena arena;
} ev_lineup;

/* Fails as ev_check_complete() does. There must be room for the run. */
bool ev_lineup_add_file(ev_lineup *lineup, const char *path, el_error *err);

/* Runs the command `words`, which ends with NULL and writes the results of `model` to its standard
 * output. In a process of its own, a decider's peak memory is its own. The observer hears how many
 * cases are done, and those of its notices that no earlier process gave. There must be room for the
 * run. */
bool ev_lineup_add_process(ev_lineup *lineup, const char *model, const char *const *words,
                           const wb_observer *observer, el_error *err);

/* Runs that share a name are renamed to their sources. If those clash too, their positions are
 * added. */
bool ev_lineup_make_names_unique(ev_lineup *lineup, el_error *err);

void ev_lineup_free(ev_lineup *lineup);

#endif
