/* A download's progress, on standard error. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "eligo_kit.h"

/* Zero it at first. */
typedef struct {
    double started, shown; /* times; 0 until the download begins */
    uint64_t first_done;   /* what an earlier download had fetched */
} cli_progress;

/* A bar with the rate and the time left on a terminal, and otherwise one line at the start. Its
 * context is a cli_progress. */
eligo_progress_fn cli_show_progress;

#endif
