/* A server's life on the network: from its first socket to its last reply. */
#ifndef SV_LISTENING_H
#define SV_LISTENING_H

#include "app/server/http.h"

enum { SV_MAX_LISTENERS = 8 };

typedef struct {
    sv_server *server;
    sv_listener listeners[SV_MAX_LISTENERS];
    size_t count;
} sv_listening;

/* Listens on each of the settings' hosts, and says where. The server has its site, settings and
 * access, and is SV_STARTING. Stop even after a failure. */
bool sv_start_listening(sv_listening *listening, sv_server *server, el_error *err);

/* A graceful shutdown: requests that have been accepted are finished first. */
void sv_stop_listening(sv_listening *listening);

#endif
