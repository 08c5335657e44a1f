/* HTTP, through libmicrohttpd. Each connection has its own thread, so one that waits blocks no
 * other. */
#ifndef SV_HTTP_H
#define SV_HTTP_H

#include "app/server/server.h"
#include "base/program/sockets.h"

typedef struct {
    sv_server *server;
    el_socket socket;
    struct MHD_Daemon *daemon;
} sv_listener;

/* Starts serving on listener->socket, which is already listening. */
bool sv_http_start(sv_listener *listener, size_t max_connections, el_error *err);

/* Stops accepting connections. Those that are open go on. */
void sv_http_quiesce(sv_listener *listener);

/* Closes every connection, and the socket. */
void sv_http_stop(sv_listener *listener);

#endif
