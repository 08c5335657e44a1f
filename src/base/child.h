/* The system-specific half of process.c, defined in posix/ and windows/. */
#ifndef EL_CHILD_H
#define EL_CHILD_H

#include "base/process.h"

enum { EL_CHILD_OUTPUT, EL_CHILD_MESSAGES, EL_CHILD_PIPES };

typedef struct {
    intptr_t id;               /* the pid or handle; 0 once the child has been reaped */
    int pipes[EL_CHILD_PIPES]; /* its stdout and stderr; -1 after end of file */
} el_child;

/* Sets errno if it fails. */
bool el_child_start(el_child *child, const el_command *command);

/* Waits until a pipe has data or reaches end of file, for at most `milliseconds`. */
void el_child_await(const el_child *child, int milliseconds);

bool el_child_has_ended(el_child *child, bool *succeeded);

/* Kills the child if it is still running, and reaps it. */
void el_child_kill(el_child *child);

#endif
