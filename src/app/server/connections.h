/* The open connections. One thread watches them all, since each one's own is busy or blocked: it
 * ends those that are too slow, and cancels the work of a client that has left. */
#ifndef SV_CONNECTIONS_H
#define SV_CONNECTIONS_H

#include <stdatomic.h>

#include "base/thread.h"

typedef struct sv_connection {
    struct sv_connection *next, **link;
    struct sv_connections *all;
    int descriptor;
    atomic_bool client_left; /* the client has */

    /* Under the lock */
    double deadline; /* or infinite while the client waits for us */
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

/* Close them even after a failure, once none is open. */
bool sv_connections_open(sv_connections *all, double timeout, el_error *err);
void sv_connections_close(sv_connections *all);

/* NULL when out of memory. */
sv_connection *sv_connection_add(sv_connections *all, int descriptor);
void sv_connection_remove(sv_connection *connection);

/* It is the client's turn: to send, or to take `bytes`. It has the time-out, and more for those. */
void sv_await_client(sv_connection *connection, size_t bytes);
/* Gives it more time, for bytes that it has sent. */
void sv_credit_client(sv_connection *connection, size_t bytes);
/* It is our turn. Until the next call, these requests are cancelled if the client leaves. */
void sv_serve_client(sv_connection *connection, eligo_request *const *requests, size_t count);

#endif
