#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"

enum { OUTPUT, MESSAGES, PIPES };
enum { MILLISECONDS_BETWEEN_CHECKS = 20 };

struct el_process {
    pid_t id; /* 0 once it has been waited for */
    struct pollfd pipes[PIPES];
    el_stop stop;
    double deadline;
    size_t message_size;
    char messages[1024];
};

/* Each returns an errno, or 0. */

static int lay_out_files(posix_spawn_file_actions_t *actions, const el_command *command,
                         const int ends[PIPES])
{
    int fault = 0;
    if (command->input)
        fault = posix_spawn_file_actions_adddup2(actions, command->input->descriptor, STDIN_FILENO);
    for (int i = 0; i < PIPES && !fault; i++)
        fault = posix_spawn_file_actions_adddup2(actions, ends[i], STDOUT_FILENO + i);
    if (!fault && !command->input && !command->shares_input)
        fault = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    if (!fault) /* the host's own files, such as its sockets */
        fault = posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#endif
    return fault;
}

static int spawn(pid_t *id, const el_command *command, const int ends[PIPES])
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int fault = lay_out_files(&actions, command, ends);
    if (!fault)
        fault = posix_spawnp(id, command->words[0], &actions, &attributes,
                             (char *const *)command->words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return fault;
}

static int start(el_process *process, const el_command *command)
{
    int ends[PIPES] = {-1, -1}, fault = 0;
    for (int i = 0; i < PIPES; i++) {
        int pair[2] = {-1, -1};
        if (!fault && pipe2(pair, O_CLOEXEC) != 0)
            fault = errno;
        process->pipes[i] = (struct pollfd){.fd = pair[0], .events = POLLIN};
        ends[i] = pair[1];
    }
    pid_t id = 0;
    if (!fault)
        fault = spawn(&id, command, ends);
    process->id = fault ? 0 : id;
    for (int i = 0; i < PIPES; i++)
        if (ends[i] >= 0)
            close(ends[i]);
    return fault;
}

bool el_process_start(el_process **out, const el_command *command, el_error *err)
{
    el_process *process = el_new(1, sizeof *process);
    *out = NULL;
    if (!process)
        return el_fail_memory(err);
    process->stop = command->stop;
    process->deadline = HUGE_VAL;
    const int fault = start(process, command);
    if (fault) {
        el_process_close(process);
        errno = fault;
        return el_fail_errno(err, command->words[0]);
    }
    *out = process;
    return true;
}

void el_process_allow(el_process *process, double seconds)
{
    process->deadline = el_now() + seconds;
}

/* Reads what a pipe has ready, and closes it at its end. */
static size_t take(struct pollfd *pipe, char *out, size_t size)
{
    if (pipe->fd < 0 || !pipe->revents)
        return 0;
    const ssize_t got = read(pipe->fd, out, size);
    if (got == 0 || (got < 0 && errno != EINTR)) {
        close(pipe->fd);
        pipe->fd = -1;
    }
    return got > 0 ? (size_t)got : 0;
}

/* Waits a little for output, and takes in any messages. */
static bool listen_for(el_process *p, int milliseconds, el_error *err)
{
    const size_t half = sizeof p->messages / 2;
    if (el_stopped(p->stop))
        return el_fail_stopped(err);
    if (el_now() > p->deadline)
        return el_fail(err, ELIGO_ERR_DEADLINE, "the program took too long");
    p->pipes[OUTPUT].revents = p->pipes[MESSAGES].revents = 0;
    if (poll(p->pipes, PIPES, milliseconds) < 0 && errno != EINTR)
        return el_fail_errno(err, "waiting for a program");
    if (p->message_size == sizeof p->messages) {
        memcpy(p->messages, p->messages + half, half);
        p->message_size = half;
    }
    p->message_size += take(&p->pipes[MESSAGES], p->messages + p->message_size,
                            sizeof p->messages - p->message_size);
    return true;
}

bool el_process_read(el_process *process, void *out, size_t size, size_t *got, el_error *err)
{
    for (*got = 0; *got < size && process->pipes[OUTPUT].fd >= 0;) {
        if (!listen_for(process, MILLISECONDS_BETWEEN_CHECKS, err))
            return false;
        *got += take(&process->pipes[OUTPUT], (char *)out + *got, size - *got);
    }
    return true;
}

bool el_process_wait(el_process *process, bool *succeeded, el_error *err)
{
    int status = 0; /* where a host that reaps every child itself leaves it */
    while (process->pipes[MESSAGES].fd >= 0 || waitpid(process->id, &status, WNOHANG) == 0)
        if (!listen_for(process, 1, err))
            return false;
    process->id = 0;
    *succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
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
    if (process->id && waitpid(process->id, NULL, WNOHANG) == 0) {
        kill(process->id, SIGKILL);
        while (waitpid(process->id, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    for (int i = 0; i < PIPES; i++)
        if (process->pipes[i].fd >= 0)
            close(process->pipes[i].fd);
    free(process);
}
