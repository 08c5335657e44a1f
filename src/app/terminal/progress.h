/* Progress, on standard error. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "eligo_kit.h"

/* Zero it at first. */
typedef struct {
    double started, shown; /* times; 0 until the work begins */
    uint64_t first_done;   /* what an earlier run had done */
    double first_share;
} cli_progress;

/* A bar with the rate and the time left on a terminal, and otherwise one line at the start. Its
 * context is a cli_progress. */
eligo_progress_fn cli_show_progress;

/* The same for rows or cases, on a terminal alone. `share` of the whole is below 0 if it is not
 * known. */
void cli_show_count(cli_progress *progress, const char *noun, uint64_t done, double share);
void cli_end_count(const cli_progress *progress);

#endif
