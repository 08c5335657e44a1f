#include "base/process.h"

#include <math.h>

#include "base/child.h"
#include "base/os.h"
#include "base/system.h"

enum { MILLISECONDS_BETWEEN_CHECKS = 20 };

struct el_process {
    el_child child;
    el_stop stop;
    double deadline;
    size_t message_size;
    char messages[16384];
};

bool el_process_start(el_process **out, const el_command *command, el_error *err)
{
    el_process *process = el_new(1, sizeof *process);
    *out = NULL;
    if (!process)
        return el_fail_memory(err);
    *process =
        (el_process){.child = {.pipes = {-1, -1}}, .stop = command->stop, .deadline = HUGE_VAL};
    if (!el_child_start(&process->child, command)) {
        el_error_from_errno(err, command->words[0]);
        el_process_close(process);
        return false;
    }
    *out = process;
    return true;
}

void el_process_allow(el_process *process, double seconds)
{
    process->deadline = el_now() + seconds;
}

/* Reads without blocking, and closes the pipe at end of file. */
static size_t read_available(int *pipe, char *out, size_t size)
{
    if (*pipe < 0 || el_os_would_wait(*pipe))
        return 0;
    const ptrdiff_t got = el_os_read(*pipe, out, size);
    if (got <= 0) {
        el_os_close(*pipe);
        *pipe = -1;
    }
    return got > 0 ? (size_t)got : 0;
}

/* Checks for cancellation and the deadline, waits briefly for output, and collects standard
 * error. */
static bool poll_child(el_process *p, int milliseconds, el_error *err)
{
    const size_t half = sizeof p->messages / 2;
    if (el_stopped(p->stop))
        return el_fail_stopped(err);
    if (el_now() > p->deadline)
        return el_fail(err, ELIGO_ERR_DEADLINE, "the program took too long");
    el_child_await(&p->child, milliseconds);
    if (p->message_size == sizeof p->messages) {
        memcpy(p->messages, p->messages + half, half);
        p->message_size = half;
    }
    p->message_size +=
        read_available(&p->child.pipes[EL_CHILD_MESSAGES], p->messages + p->message_size,
                       sizeof p->messages - p->message_size);
    return true;
}

bool el_process_read(el_process *process, void *out, size_t size, size_t *got, el_error *err)
{
    for (*got = 0; *got < size && process->child.pipes[EL_CHILD_OUTPUT] >= 0;) {
        if (!poll_child(process, MILLISECONDS_BETWEEN_CHECKS, err))
            return false;
        *got +=
            read_available(&process->child.pipes[EL_CHILD_OUTPUT], (char *)out + *got, size - *got);
    }
    return true;
}

bool el_process_wait(el_process *process, bool *succeeded, el_error *err)
{
    while (process->child.pipes[EL_CHILD_MESSAGES] >= 0 ||
           !el_child_has_ended(&process->child, succeeded))
        if (!poll_child(process, 1, err))
            return false;
    return true;
}

el_str el_process_messages(const el_process *process)
{
    return (el_str){process->messages, process->message_size};
}

void el_process_close(el_process *process)
{
    if (!process)
        return;
    if (process->child.id)
        el_child_kill(&process->child);
    for (int i = 0; i < EL_CHILD_PIPES; i++)
        el_os_close(process->child.pipes[i]);
    free(process);
}
