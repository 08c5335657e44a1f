/* Progress, on standard error. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "eligo_kit.h"

/* Zero it at first. */
typedef struct {
    double started, shown; /* when the work began and was last drawn; 0 until then */
    uint64_t first_done;   /* already done at the start, as when a run is resumed */
    double first_share;
} cli_progress;

/* Shows a download: on a terminal, a bar with the rate and the time left, and otherwise one line at
 * the start. Its context is a cli_progress. */
eligo_progress_fn cli_show_progress;

/* The same for rows or cases, on a terminal only. `share` is the fraction done, or negative if that
 * is unknown. */
void cli_show_count(cli_progress *progress, const char *noun, uint64_t done, double share);
void cli_end_count(const cli_progress *progress);

#endif
