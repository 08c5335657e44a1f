/* The router's part of a configuration file. A signal is a question that a decider answers about
 * each chat. A route has a rule over those answers, and the back ends that a matching chat goes
 * to. */
#ifndef RT_ROUTES_H
#define RT_ROUTES_H

#include "workbench/rules/rule.h"

enum { RT_DEFAULT_BACKEND_TIMEOUT = 600, RT_MAX_TIMEOUT = 86400 };

/* A server with an OpenAI-compatible API. */
typedef struct rt_endpoint {
    const char *url; /* of its chat completions */
    const char *key; /* or NULL */
    struct rt_endpoint *next;
} rt_endpoint;

typedef struct {
    const char *name, *model; /* our name for it, and the "model" that its servers expect */
    rt_endpoint *endpoints;   /* in the order in which they are tried */
    double timeout;           /* seconds to wait for the first byte, and for each later one */
} rt_backend;

/* How one question is asked: a signal, or a route's choice among its candidates. */
typedef struct {
    const char *decider;
    double timeout; /* seconds */
    bool media;
    rl_range match; /* what vllm-sr calls its predicate */
    const el_json *source;
} rt_signal;

typedef enum { RT_NO_MATCH, RT_MATCH, RT_FAIL_REQUEST } rt_policy;
#define RT_POLICIES "no_match, match, fail_request"

typedef struct {
    const char *name;
    double priority;
    rl_rule *rule;
    rt_policy on_unknown;
    const rt_backend **candidates;
    size_t candidate_count;
    size_t choice; /* the index of its question, or SIZE_MAX to take the first candidate */
    const el_json *source;
} rt_route;

/* Zeroed, it has no back end, and so routes nothing. Its arrays and strings live in the
 * configuration file's arena. */
typedef struct {
    rt_backend *backends;
    size_t backend_count;
    const rt_backend *default_backend; /* for a chat that no route matches */

    eligo_questions *question_set; /* the signals, and then the choices; NULL if there are none */
    rt_signal *signals;
    size_t signal_count; /* without the choices */
    bool *used;          /* by question: whether a rule or a choice needs it */

    rt_route *routes; /* the highest priority first */
    size_t route_count;

    size_t state_bytes;
    const char *recipe;
    const char *host; /* where to listen, or NULL */
    size_t port;
} rt_routes;

/* `decider` is the default for a signal that names none. Each unsupported setting in a vllm-sr file
 * gets a notice. Free the routes even after a failure. */
bool rt_routes_read(rt_routes *routes, el_config_file *config, const char *decider, el_error *err);
void rt_routes_free(rt_routes *routes);

const rt_backend *rt_backend_named(const rt_routes *routes, el_str name);

/* ---- For the readers of the two file formats, Eligo's and vllm-sr's ---- */

typedef struct {
    rt_routes *routes;
    el_config_file *config;
    rt_signal defaults; /* for what a signal does not set */
    el_json *questions; /* ids and questions, alternating */
    size_t question_count;
} rt_reader;

bool rt_read_native(rt_reader *r);
bool rt_read_vllm(rt_reader *r);

/* Allocates the arrays for that many of each. */
bool rt_allocate(rt_reader *r, size_t backends, size_t signals, size_t routes);

/* `base` is a URL, with or without "/v1". */
bool rt_add_endpoint(const rt_reader *r, rt_backend *backend, const char *base,
                     const char *key_variable, const el_json *source);

/* Adds a signal. Of the members of `question`, only those that System One knows are kept. */
bool rt_add_signal(rt_reader *r, const char *name, const el_json *question, rt_signal signal);

/* Call it after the last signal. It makes their set of questions, so that rules can be checked
 * against them. */
bool rt_end_signals(rt_reader *r);

bool rt_find_backend(const rt_reader *r, const rt_backend **backend, const el_json *name);

/* Adds the route's choice among its candidates. `given` has "instructions" and "candidates". */
bool rt_add_choice(rt_reader *r, rt_route *route, const el_json *given, rt_signal signal);

#endif
