/* What all connections share. */
#ifndef SV_SERVER_H
#define SV_SERVER_H

#include "app/server/access.h"
#include "app/server/connections.h"
#include "app/server/log.h"
#include "app/server/metrics.h"
#include "app/server/model_pool.h"
#include "app/server/relay.h"
#include "app/server/route.h"
#include "workbench/rules/rule.h"

typedef enum { SV_STARTING, SV_READY, SV_STOPPING } sv_phase;

/* What a server serves. */
typedef struct {
    const sv_route *routes;
    size_t route_count;
    const char *index; /* the page at "/" */
    void *context;     /* for its handlers */
} sv_site;

/* In routes.c: that of `eligo serve`. */
extern const sv_site sv_decision_site;

typedef struct {
    sv_settings settings;
    sv_access access;
    sv_model_pool pool; /* its catalogue is fixed once the server is ready */
    sv_connections connections;
    sv_metrics metrics;
    sv_log log;
    rt_routes routes;
    rl_queues queues;
    const sv_site *site;
    sv_relays relays;

    _Atomic sv_phase phase;
    int64_t started; /* seconds since 1970 */
    uint8_t id_seed[16];
    atomic_uint_least64_t id_count;

    atomic_size_t open_exchanges;       /* requests between their headers and their replies' ends */
    atomic_size_t queued, queued_bytes; /* those with whole bodies, and all bodies so far */
} sv_server;

#endif
