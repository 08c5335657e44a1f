/* Listening sockets, and what the server needs to know of connected ones. */
#ifndef EL_SOCKETS_H
#define EL_SOCKETS_H

#include "base/error.h"
#include "base/memory.h"

typedef struct {
    int descriptor;
    char name[320]; /* "127.0.0.1:9931", "[::1]:9931" or a path */
    bool loopback;
    bool unix_domain;
} el_socket;

/* `host` is a name, an address, or a path that ends in ".sock". A *port of 0 becomes a free one. */
bool el_listen(el_socket *socket, el_str host, unsigned *port, el_error *err);
void el_stop_listening(el_socket *socket);

/* Whether it is an IPv4 address of the loopback network. */
bool el_is_loopback_number(el_str text);

/* Whether the other side has closed the connection. */
bool el_has_hung_up(int descriptor);
/* Shuts the connection down, so that reads and writes on it fail. */
void el_hang_up(int descriptor);

/* Raises the limit on open files for `connections`, and makes a failed write return an error
 * instead of raising a signal. Returns how many connections the limit allows. */
size_t el_prepare_process(size_t connections);

#endif
