#include "server/sockets.h"

#include <errno.h>
#include <malloc.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static bool bind_to(sv_socket *s, const struct sockaddr *address, socklen_t size, el_error *err)
{
    const int on = 1;
    s->descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (s->descriptor >= 0 &&
        setsockopt(s->descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(s->descriptor, address, size) == 0 && listen(s->descriptor, SOMAXCONN) == 0)
        return true;
    if (errno == EADDRINUSE)
        el_error_set(err, ELIGO_ERR_IO,
                     "%s: another program listens there; stop it, or give another --port", s->name);
    else if (errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT)
        el_error_set(err, ELIGO_ERR_ARGUMENT, "%s: this machine has no such address", s->name);
    else
        el_error_from_errno(err, s->name);
    if (s->descriptor >= 0)
        close(s->descriptor);
    s->descriptor = -1;
    return false;
}

/* A server that was killed leaves its socket's file behind. */
static void clear_if_stale(const struct sockaddr_un *address)
{
    struct stat status;
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return;
    if (lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

static bool listen_at_path(sv_socket *s, el_error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(s->name) >= sizeof address.sun_path)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s: a socket's path has %zu bytes at most",
                       s->name, sizeof address.sun_path - 1);
    memcpy(address.sun_path, s->name, strlen(s->name));
    clear_if_stale(&address);
    s->unix_domain = true;
    return bind_to(s, (const struct sockaddr *)&address, sizeof address, err);
}

static void name_after(sv_socket *s, const struct sockaddr *address, socklen_t size, unsigned *port)
{
    char host[64] = "", service[8] = "";
    getnameinfo(address, size, host, sizeof host, service, sizeof service,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(s->name, sizeof s->name, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, service);
    s->loopback = el_str_starts(el_str_of(host), "127.") ||
                  el_str_starts(el_str_of(host), "::ffff:127.") || strcmp(host, "::1") == 0;
    *port = (unsigned)strtoul(service, NULL, 10);
}

bool sv_listen(sv_socket *s, el_str host, unsigned *port, el_error *err)
{
    if (el_str_starts(host, "[") && el_str_ends(host, "]"))
        host = (el_str){host.data + 1, host.size - 2};
    *s = (sv_socket){.descriptor = -1};
    snprintf(s->name, sizeof s->name, "%.*s", (int)host.size, host.data);
    if (el_str_ends(host, ".sock"))
        return listen_at_path(s, err);

    struct addrinfo *found, *chosen;
    char service[8];
    snprintf(service, sizeof service, "%u", *port);
    if (getaddrinfo(s->name, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--host \"%s\" is no address or known name",
                       s->name);
    /* Of a name with both kinds, such as localhost, clients try IPv4 sooner or later. */
    for (chosen = found; chosen->ai_family != AF_INET && chosen->ai_next;)
        chosen = chosen->ai_next;
    name_after(s, chosen->ai_addr, chosen->ai_addrlen, port);
    const bool ok = bind_to(s, chosen->ai_addr, chosen->ai_addrlen, err);
    freeaddrinfo(found);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (ok && getsockname(s->descriptor, (struct sockaddr *)&bound, &size) == 0)
        name_after(s, (struct sockaddr *)&bound, size, port);
    return ok;
}

void sv_stop_listening(sv_socket *s)
{
    if (s->descriptor < 0)
        return;
    close(s->descriptor);
    if (s->unix_domain)
        unlink(s->name);
    s->descriptor = -1;
}

bool sv_has_hung_up(int descriptor)
{
    struct pollfd state = {descriptor, POLLRDHUP};
    return poll(&state, 1, 0) > 0;
}

void sv_hang_up(int descriptor)
{
    shutdown(descriptor, SHUT_RDWR);
}

size_t sv_prepare_process(size_t connections)
{
    enum { OTHER_FILES = 256 }; /* models, ffmpeg and the log */
    struct rlimit files;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
#if defined(__GLIBC__)
    /* Left alone, the threshold rises, and each thread's heap then keeps its largest request. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return connections;
    const size_t wanted = el_min(connections + OTHER_FILES, files.rlim_max);
    if (files.rlim_cur < wanted)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, files.rlim_max});
    return wanted - el_min(OTHER_FILES, wanted / 2);
}
