/* The program that `eligo watch --run` starts when the queue changes. */
#ifndef WATCH_HOOK_H
#define WATCH_HOOK_H

#include "app/watch/timeline.h"

/* Runs it without a shell: its one argument is the queue, and its standard input the look as JSON.
 * It fails only if the program cannot start. Its output and any failure become messages. */
bool watch_run_hook(const char *program, const watch_look *look, el_error *err);

#endif
