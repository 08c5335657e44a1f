/* Deciding where a chat goes. */
#ifndef RT_ROUTING_H
#define RT_ROUTING_H

#include "app/router/routes.h"
#include "base/thread.h"

/* Answers a request with the decider of that name, or fails. Threads may call it at once. */
typedef bool rt_ask_fn(void *context, const char *decider, eligo_request *request,
                       eligo_result **result, el_error *err);

/* The questions for one decider, which go in one request. */
typedef struct {
    const struct rt_routing *routing;
    const rt_signal *first;
    size_t *questions, count;
    el_str state, media; /* only while it runs */
    el_thread thread;

    eligo_request *request; /* NULL if it was not valid */
    eligo_result *result;   /* NULL if the decider did not run */
    bool ok;
    double seconds;
    el_error err;
} rt_call;

/* Zero it, and set the first four fields. rt_route_chat() fills in the rest. */
typedef struct rt_routing {
    const rt_routes *routes;
    rt_ask_fn *ask;
    void *context;
    bool ignore_timeouts; /* wait for answers however late they are */

    /* By question */
    const double **answers; /* probabilities; NULL for one that is unknown or was not asked */
    const char **faults;    /* why it is unknown */
    double *seconds;

    rt_call *calls; /* those for the signals, and then that for a choice */
    size_t call_count;

    rl_truth *truths;         /* by route */
    const rt_route *route;    /* NULL if none matches */
    bool refused;             /* the route's rule is unknown, and its policy is fail_request */
    const rt_backend **order; /* the back ends, in the order to try them */
    size_t order_count;
    double top_probability; /* of the choice, or -1 */
    bool cut;               /* the decider saw only a part of the conversation */
    double total_seconds;
    el_arena arena;
} rt_routing;

/* Fails only if the request is not a chat, or memory runs out. Free the routing in any case. */
bool rt_route_chat(rt_routing *routing, const el_json *chat, el_error *err);
void rt_routing_free(rt_routing *routing);

/* Whether the signal matches by itself, apart from any rule. *label is the winning option of a
 * choice, and otherwise empty. */
bool rt_signal_matches(const rt_routing *routing, size_t signal, el_str *label);

#endif
