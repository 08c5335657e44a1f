/* HTTP, through libmicrohttpd. Each connection has a thread, so one that waits holds up no other.
 */
#ifndef SV_HTTP_H
#define SV_HTTP_H

#include "app/server/server.h"
#include "base/program/sockets.h"

typedef struct {
    sv_server *server;
    el_socket socket;
    struct MHD_Daemon *daemon;
} sv_listener;

/* Starts to answer on a socket that listens. */
bool sv_http_start(sv_listener *listener, size_t max_connections, el_error *err);

/* Takes no more connections. Those that are open go on. */
void sv_http_quiesce(sv_listener *listener);

/* Closes them all, and the socket. */
void sv_http_stop(sv_listener *listener);

#endif
