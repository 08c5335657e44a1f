/* Chats: the router's pick of a back end, and that one's reply on its way to the client. */
#ifndef SV_RELAY_H
#define SV_RELAY_H

#include <sys/types.h>

#include "app/router/routes.h"
#include "base/thread.h"

typedef struct sv_exchange sv_exchange;
typedef struct sv_relay sv_relay;

/* Those that are not in use, with their open connections. */
typedef struct {
    el_lock lock;
    sv_relay *idle;
    size_t count;
} sv_relays;

void sv_relays_init(sv_relays *relays);
void sv_relays_destroy(sv_relays *relays);

/* Answers the route. On success x->relay is set, and has the first bytes of the reply. */
bool sv_chat(sv_exchange *x);

/* Waits for more of the reply. Returns how many bytes it gave, 0 at the end, or -1 if the reply was
 * cut short or its client has left. */
ssize_t sv_relay_read(sv_exchange *x, char *out, size_t size);

/* Ends the call to the back end, if there is one. */
void sv_relay_end(sv_exchange *x);

/* ---- For sv_chat() ---- */

/* Sends the chat to the first of the back ends that answers. */
bool sv_relay_begin(sv_exchange *x, const rt_backend *const *backends, size_t count,
                    const char *route);

#endif
