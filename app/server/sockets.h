/* Listening sockets, and what the server needs to know of connected ones. */
#ifndef SV_SOCKETS_H
#define SV_SOCKETS_H

#include "base/error.h"
#include "base/memory.h"

typedef struct {
    int descriptor;
    char name[320]; /* "127.0.0.1:9931", "[::1]:9931" or a path */
    bool loopback;
    bool unix_domain;
} sv_socket;

/* `host` is a name, an address, or a path that ends in ".sock". A *port of 0 becomes a free one. */
bool sv_listen(sv_socket *socket, el_str host, unsigned *port, el_error *err);
void sv_stop_listening(sv_socket *socket);

/* Whether the other side has closed the connection. */
bool sv_has_hung_up(int descriptor);
/* Makes whoever reads or writes it fail. */
void sv_hang_up(int descriptor);

/* Readies the process for so many connections, and for writes that fail. Returns how many it may
 * really have. */
size_t sv_prepare_process(size_t connections);

#endif
