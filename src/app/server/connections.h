/* The open connections. Each one's own thread may be busy or blocked, so one watcher thread polls
 * them all: it closes those that are too slow, and cancels the work of a client that has
 * disconnected. When connections or bytes run short, those that keep us waiting make room. */
#ifndef SV_CONNECTIONS_H
#define SV_CONNECTIONS_H

#include <stdatomic.h>

#include "base/thread.h"

/* So many of the limit are kept free, for those that arrive while the dropped ones end. */
enum { SV_RESERVED_CONNECTIONS = 64 };

typedef struct sv_connection {
    struct sv_connection *next, **link;
    struct sv_connections *all;
    int descriptor;
    atomic_bool client_left; /* the client has disconnected */
    atomic_bool holds_bytes; /* of --queue-bytes */

    /* Guarded by all->lock */
    double deadline; /* infinite while the client waits for us */
    bool dropped;    /* we have hung up, and its thread is about to end */
    eligo_request *const *requests;
    size_t request_count;
} sv_connection;

typedef struct sv_connections {
    el_lock lock;
    sv_connection *first;
    size_t count, dropped_count; /* the first includes the second */
    size_t max_count;            /* beyond it, libmicrohttpd closes a new connection at once */
    double timeout;
    bool closing;
    el_thread watcher;
} sv_connections;

/* Call sv_connections_close() even after a failure, once no connection is open. */
bool sv_connections_open(sv_connections *all, size_t max_count, double timeout, el_error *err);
void sv_connections_close(sv_connections *all);

/* Near the limit, it drops the connection that is closest to its timeout, and may pause for that
 * to end. NULL when out of memory. */
sv_connection *sv_connection_add(sv_connections *all, int descriptor);
void sv_connection_remove(sv_connection *connection);

/* Drops the connections that hold a part of a body, and have fallen behind with the rest. */
void sv_drop_stalled_uploads(sv_connections *all);

/* Starts the timeout while we wait for the client to send, or to receive `bytes`. Those bytes add
 * to its time. */
void sv_await_client(sv_connection *connection, size_t bytes);
/* Extends the deadline for bytes that the client has sent, to at most one timeout from now. */
void sv_credit_client(sv_connection *connection, size_t bytes);
/* Suspends the timeout while we work. Until the next call, these requests are cancelled if the
 * client disconnects. */
void sv_serve_client(sv_connection *connection, eligo_request *const *requests, size_t count);

#endif
