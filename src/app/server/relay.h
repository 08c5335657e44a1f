/* Proxying chats: sending one to the back end that the router picked, and streaming its reply to
 * the client. */
#ifndef SV_RELAY_H
#define SV_RELAY_H

#include <sys/types.h>

#include "app/router/routes.h"
#include "base/thread.h"

typedef struct sv_exchange sv_exchange;
typedef struct sv_relay sv_relay;

/* A pool of idle relays, which keep their connections open for reuse. */
typedef struct {
    el_lock lock;
    sv_relay *idle;
    size_t count;
} sv_relays;

void sv_relays_init(sv_relays *relays);
void sv_relays_destroy(sv_relays *relays);

/* Handles /v1/chat/completions. On success x->relay is set, and holds the first bytes of the
 * reply. */
bool sv_chat(sv_exchange *x);

/* Blocks until there is more of the reply. Returns the number of bytes written to `out`, 0 at the
 * end, or -1 if the reply was cut short or the client has disconnected. */
ssize_t sv_relay_read(sv_exchange *x, char *out, size_t size);

/* Ends the call to the back end, if there is one. */
void sv_relay_end(sv_exchange *x);

/* ---- For sv_chat() ---- */

/* Sends the chat to the first of the back ends that answers. */
bool sv_relay_begin(sv_exchange *x, const rt_backend *const *backends, size_t count,
                    const char *route);

/* The name of that back end, after a success. */
const char *sv_relay_backend(const sv_exchange *x);

#endif
