/* A child process, whose output is read with a timeout. No shell is involved. */
#ifndef EL_PROCESS_H
#define EL_PROCESS_H

#include "base/file.h"

typedef struct el_process el_process;

typedef struct {
    const char *const *words; /* argv, ending with NULL; the program is looked up on PATH */
    const el_file *input;     /* its standard input, which is empty if this is NULL */
    bool shares_input;        /* it reads our standard input instead */
    /* Its own process group, so that Ctrl-C leaves it running. On Windows it always has one. */
    bool own_group;
    el_stop stop;
} el_command;

/* How FFmpeg opens its standard input as a file, and seeks in it. "fd" came with FFmpeg 6. */
#if defined(_WIN32)
#define EL_INPUT_PROTOCOL "fd"
#define EL_INPUT_URL "fd:"
#else
#define EL_INPUT_PROTOCOL "file"
#define EL_INPUT_URL "file:/dev/stdin"
#endif

/* Fails with ELIGO_ERR_NOT_FOUND if there is no such program. */
bool el_process_start(el_process **process, const el_command *command, el_error *err);

/* Sets the deadline to `seconds` from now. After it, reads and waits fail with
 * ELIGO_ERR_DEADLINE. */
void el_process_allow(el_process *process, double seconds);

/* *got is below `size` only at the end of the output. Fails with ELIGO_ERR_DEADLINE, _CANCELLED or
 * _IO. */
bool el_process_read(el_process *process, void *out, size_t size, size_t *got, el_error *err);

/* Waits for its exit, once the output has ended. */
bool el_process_wait(el_process *process, bool *succeeded, el_error *err);

/* The tail of the child's standard error. */
el_str el_process_messages(const el_process *process);

/* Kills it if it still runs. */
void el_process_close(el_process *process);

#endif
