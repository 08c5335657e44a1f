/* The open connections. Each one's own thread may be busy or blocked, so one watcher thread polls
 * them all: it closes those that are too slow, and cancels the work of a client that has
 * disconnected. */
#ifndef SV_CONNECTIONS_H
#define SV_CONNECTIONS_H

#include <stdatomic.h>

#include "base/thread.h"

typedef struct sv_connection {
    struct sv_connection *next, **link;
    struct sv_connections *all;
    int descriptor;
    atomic_bool client_left; /* the client has disconnected */

    /* Guarded by all->lock */
    double deadline; /* infinite while the client waits for us */
    eligo_request *const *requests;
    size_t request_count;
} sv_connection;

typedef struct sv_connections {
    el_lock lock;
    sv_connection *first;
    double timeout;
    bool closing;
    el_thread watcher;
} sv_connections;

/* Call sv_connections_close() even after a failure, once no connection is open. */
bool sv_connections_open(sv_connections *all, double timeout, el_error *err);
void sv_connections_close(sv_connections *all);

/* NULL when out of memory. */
sv_connection *sv_connection_add(sv_connections *all, int descriptor);
void sv_connection_remove(sv_connection *connection);

/* Starts the timeout while we wait for the client to send, or to receive `bytes`. Those bytes add
 * to its time. */
void sv_await_client(sv_connection *connection, size_t bytes);
/* Extends the deadline for bytes that the client has sent, to at most one timeout from now. */
void sv_credit_client(sv_connection *connection, size_t bytes);
/* Suspends the timeout while we work. Until the next call, these requests are cancelled if the
 * client disconnects. */
void sv_serve_client(sv_connection *connection, eligo_request *const *requests, size_t count);

#endif
