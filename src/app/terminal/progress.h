/* Progress, on standard error. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "eligo_kit.h"
#include "workbench/observer.h"

/* Zero it at first. */
typedef struct {
    double started, shown; /* when the work began and was last drawn; 0 until then */
    uint64_t first_done;   /* already done at the start, as when a run is resumed */
    double first_share;
} cli_progress;

/* Shows a download: on a terminal, a bar with the rate and the time left, and otherwise one line at
 * the start. Its context is a cli_progress. */
eligo_progress_fn cli_show_progress;

/* Shows how many rows or cases are done: on a terminal in one line, and in a log now and then. Set
 * `noun`, and zero the rest. */
typedef struct {
    const char *noun;
    bool hidden; /* on a terminal */
    bool is_drawn;
    cli_progress progress;
} cli_counter;

/* An observer that shows its progress with the counter, and prints its notices. */
wb_observer cli_observer(cli_counter *counter);
/* Clears the counter's line. */
void cli_end_count(const cli_counter *counter);

#endif
