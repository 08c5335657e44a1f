#include "base/program/sockets.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#if defined(_WIN32)
#include <winsock2.h>
#include <ws2tcpip.h>
#define poll WSAPoll
#define SHUT_RDWR SD_BOTH
/* On Windows, SO_REUSEADDR would let another server bind the same port. */
#define ADDRESS_OPTION SO_EXCLUSIVEADDRUSE
#else
#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#define SOCKET int
#define closesocket close
#define ADDRESS_OPTION SO_REUSEADDR
#endif
#if defined(__GLIBC__)
#include <malloc.h>
#endif

/* A non-blocking socket that no child process inherits. */
static int new_socket(int family)
{
#if defined(_WIN32)
    const SOCKET created = WSASocketW(family, SOCK_STREAM, 0, NULL, 0,
                                      WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    ioctlsocket(created, (long)FIONBIO, &(u_long){1});
#else
    const SOCKET created = socket(family, SOCK_STREAM, 0);
    if (created >= 0) {
        fcntl(created, F_SETFD, FD_CLOEXEC);
        fcntl(created, F_SETFL, O_NONBLOCK);
    }
#endif
    return (int)created;
}

static bool bind_to(el_socket *s, const struct sockaddr *address, socklen_t size, el_error *err)
{
    const int on = 1;
    s->descriptor = new_socket(address->sa_family);
    const SOCKET listener = (SOCKET)s->descriptor;
    if (s->descriptor >= 0 &&
        setsockopt(listener, SOL_SOCKET, ADDRESS_OPTION, (const void *)&on, sizeof on) == 0 &&
        bind(listener, address, size) == 0 && listen(listener, SOMAXCONN) == 0)
        return true;
#if defined(_WIN32)
    const int fault = WSAGetLastError();
    if (fault == WSAEADDRINUSE)
        errno = EADDRINUSE;
    else if (fault == WSAEADDRNOTAVAIL)
        errno = EADDRNOTAVAIL;
    else if (fault == WSAEACCES)
        errno = EACCES;
    else
        errno = EIO;
#endif
    if (errno == EADDRINUSE)
        el_error_set(err, ELIGO_ERR_IO,
                     "%s: another program listens there; stop it, or give another --port", s->name);
    else if (errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT)
        el_error_set(err, ELIGO_ERR_ARGUMENT, "%s: this machine has no such address", s->name);
    else
        el_error_from_errno(err, s->name);
    if (s->descriptor >= 0)
        closesocket(listener);
    s->descriptor = -1;
    return false;
}

#if defined(_WIN32)

static bool listen_at_path(el_socket *s, el_error *err)
{
    return el_fail(err, ELIGO_ERR_UNSUPPORTED, "%s: on Windows, give an address", s->name);
}

#else

/* A server that was killed leaves its socket's file behind. */
static void clear_if_stale(const struct sockaddr_un *address)
{
    struct stat status;
    const int probe = new_socket(AF_UNIX);
    if (probe < 0)
        return;
    if (lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

static bool listen_at_path(el_socket *s, el_error *err)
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

#endif

static void record_address(el_socket *s, const struct sockaddr *address, socklen_t size,
                           unsigned *port)
{
    char host[64] = "", service[8] = "";
    getnameinfo(address, size, host, sizeof host, service, sizeof service,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(s->name, sizeof s->name, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, service);
    s->loopback = el_str_starts(el_str_of(host), "127.") ||
                  el_str_starts(el_str_of(host), "::ffff:127.") || strcmp(host, "::1") == 0;
    *port = (unsigned)strtoul(service, NULL, 10);
}

bool el_listen(el_socket *s, el_str host, unsigned *port, el_error *err)
{
    if (el_str_starts(host, "[") && el_str_ends(host, "]"))
        host = (el_str){host.data + 1, host.size - 2};
    *s = (el_socket){.descriptor = -1};
    snprintf(s->name, sizeof s->name, "%.*s", (int)host.size, host.data);
    if (el_str_ends(host, ".sock"))
        return listen_at_path(s, err);

#if defined(_WIN32)
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
#endif
    struct addrinfo *found, *chosen;
    char service[8];
    snprintf(service, sizeof service, "%u", *port);
    if (getaddrinfo(s->name, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--host \"%s\" is no address or known name",
                       s->name);
    /* Prefer IPv4 for a name that has both kinds of address, such as localhost: clients try it
     * sooner or later. */
    for (chosen = found; chosen->ai_family != AF_INET && chosen->ai_next;)
        chosen = chosen->ai_next;
    record_address(s, chosen->ai_addr, (socklen_t)chosen->ai_addrlen, port);
    const bool ok = bind_to(s, chosen->ai_addr, (socklen_t)chosen->ai_addrlen, err);
    freeaddrinfo(found);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (ok && getsockname((SOCKET)s->descriptor, (struct sockaddr *)&bound, &size) == 0)
        record_address(s, (struct sockaddr *)&bound, size, port);
    return ok;
}

void el_stop_listening(el_socket *s)
{
    if (s->descriptor < 0)
        return;
    closesocket((SOCKET)s->descriptor);
    if (s->unix_domain)
        remove(s->name);
    s->descriptor = -1;
}

bool el_is_loopback_number(el_str text)
{
    char number[INET_ADDRSTRLEN] = "";
    unsigned char address[4];
    if (text.size < sizeof number)
        memcpy(number, text.data, text.size);
    return inet_pton(AF_INET, number, address) == 1 && address[0] == 127;
}

bool el_has_hung_up(int descriptor)
{
#ifdef POLLRDHUP
    return poll(&(struct pollfd){descriptor, POLLRDHUP}, 1, 0) > 0;
#else
    char next;
    return poll(&(struct pollfd){(SOCKET)descriptor, POLLIN}, 1, 0) > 0 &&
           recv((SOCKET)descriptor, &next, 1, MSG_PEEK) <= 0;
#endif
}

void el_hang_up(int descriptor)
{
    shutdown((SOCKET)descriptor, SHUT_RDWR);
}

size_t el_prepare_process(size_t connections)
{
#if defined(_WIN32)
    return connections;
#else
    enum { OTHER_FILES = 256 }; /* models, ffmpeg and the log */
    struct rlimit files;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
#if defined(__GLIBC__)
    /* By default glibc raises the mmap threshold as it goes, and each thread's heap then retains
     * the memory of its largest request. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return connections;
    const size_t wanted = el_min(connections + OTHER_FILES, files.rlim_max);
    if (files.rlim_cur < wanted)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, files.rlim_max});
    return wanted - el_min(OTHER_FILES, wanted / 2);
#endif
}
