/* What process.c needs of the system. */
#ifndef EL_CHILD_H
#define EL_CHILD_H

#include "base/process.h"

enum { EL_CHILD_OUTPUT, EL_CHILD_MESSAGES, EL_CHILD_PIPES };

typedef struct {
    intptr_t id;               /* 0 once it has been waited for */
    int pipes[EL_CHILD_PIPES]; /* -1 at their ends */
} el_child;

/* Sets errno if it fails. */
bool el_child_start(el_child *child, const el_command *command);

/* Returns when a pipe has bytes or has ended, and after so long in any case. */
void el_child_await(const el_child *child, int milliseconds);

bool el_child_has_ended(el_child *child, bool *succeeded);

/* Kills it if it still runs, and waits for its end. */
void el_child_kill(el_child *child);

#endif
