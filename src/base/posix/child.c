#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
enum { CLOSE_OTHERS = POSIX_SPAWN_CLOEXEC_DEFAULT };
#else
enum { CLOSE_OTHERS = 0 };
#endif

enum { PIPES = EL_CHILD_PIPES };

/* The static functions return an errno value, or 0. */

static int redirect_input(posix_spawn_file_actions_t *actions, const el_file *input)
{
#if !defined(__linux__)
    /* Here, opening /dev/stdin shares our file offset instead of starting at 0. */
    if (input->path)
        return posix_spawn_file_actions_addopen(actions, STDIN_FILENO, input->path, O_RDONLY, 0);
#endif
    lseek(input->descriptor, 0, SEEK_SET); /* the child shares the offset */
    return posix_spawn_file_actions_adddup2(actions, input->descriptor, STDIN_FILENO);
}

static int redirect_streams(posix_spawn_file_actions_t *actions, const el_command *command,
                            const int write_ends[PIPES])
{
    int error = 0;
    if (command->input)
        error = redirect_input(actions, command->input);
    for (int i = 0; i < PIPES && !error; i++)
        error = posix_spawn_file_actions_adddup2(actions, write_ends[i], STDOUT_FILENO + i);
    if (!error && !command->input && !command->shares_input)
        error = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    if (!error) /* close the host program's descriptors, such as its sockets */
        error = posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#elif defined(__APPLE__)
    if (!error && command->shares_input)
        error = posix_spawn_file_actions_addinherit_np(actions, STDIN_FILENO);
#endif
    return error;
}

static int spawn(pid_t *id, const el_command *command, const int write_ends[PIPES])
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
    const int group = command->own_group ? POSIX_SPAWN_SETPGROUP : 0;
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                  CLOSE_OTHERS | group));
    int error = redirect_streams(&actions, command, write_ends);
    if (!error)
        error = posix_spawnp(id, command->words[0], &actions, &attributes,
                             (char *const *)command->words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int make_pipe(int pair[2])
{
#if defined(__APPLE__)
    if (pipe(pair) != 0)
        return errno;
    fcntl(pair[0], F_SETFD, FD_CLOEXEC);
    fcntl(pair[1], F_SETFD, FD_CLOEXEC);
    return 0;
#else
    return pipe2(pair, O_CLOEXEC) == 0 ? 0 : errno;
#endif
}

bool el_child_start(el_child *child, const el_command *command)
{
    int write_ends[PIPES], error = 0;
    for (int i = 0; i < PIPES; i++) {
        int pair[2] = {-1, -1};
        if (!error)
            error = make_pipe(pair);
        child->pipes[i] = pair[0];
        write_ends[i] = pair[1];
    }
    pid_t id = 0;
    if (!error)
        error = spawn(&id, command, write_ends);
    child->id = error ? 0 : id;
    for (int i = 0; i < PIPES; i++)
        if (write_ends[i] >= 0)
            close(write_ends[i]);
    errno = error;
    return !error;
}

void el_child_await(const el_child *child, int milliseconds)
{
    struct pollfd pipes[] = {{.fd = child->pipes[0], .events = POLLIN},
                             {.fd = child->pipes[1], .events = POLLIN}};
    poll(pipes, PIPES, milliseconds);
}

bool el_child_has_ended(el_child *child, bool *succeeded)
{
    int status = 0; /* stays 0 if the host program has already reaped the child */
    if (waitpid((pid_t)child->id, &status, WNOHANG) == 0)
        return false;
    child->id = 0;
    *succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    return true;
}

void el_child_kill(el_child *child)
{
    bool succeeded;
    if (el_child_has_ended(child, &succeeded))
        return;
    kill((pid_t)child->id, SIGKILL);
    while (waitpid((pid_t)child->id, NULL, 0) < 0 && errno == EINTR)
        continue;
}
