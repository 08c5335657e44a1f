/* What a route is, and how a request is matched against a table of them. */
#ifndef SV_ROUTE_H
#define SV_ROUTE_H

#include "base/utf8.h"

struct sv_exchange;

/* Bits, so that a set of methods is their union. */
typedef enum {
    SV_OTHER_METHOD = 0,
    SV_GET = 1 << 0,
    SV_HEAD = 1 << 1,
    SV_POST = 1 << 2,
    SV_PUT = 1 << 3,
    SV_PATCH = 1 << 4,
    SV_DELETE = 1 << 5,
    SV_OPTIONS = 1 << 6
} sv_method;

/* The format of error bodies. SV_COMMON suits the clients of TypeSafe, llama.cpp and vllm-sr. */
typedef enum { SV_COMMON, SV_OPENAI, SV_OLLAMA, SV_CLOUDFLARE } sv_dialect;

enum { SV_MAX_PARAMETERS = 4 };

/* These point into the pattern and the path. */
typedef struct {
    struct {
        el_str name, value;
    } items[SV_MAX_PARAMETERS];
    size_t count;
} sv_parameters;

typedef struct {
    sv_method method; /* GET answers HEAD too, and every path answers OPTIONS */
    /* "{name}" stands for one segment that is not empty. "{name...}" stands for any text, slashes
     * included: the rest of the path if it comes last, and otherwise as little as will do. A path
     * may have one more slash at its end than the pattern. */
    const char *pattern;
    bool (*handle)(struct sv_exchange *x);

    /* These three belong to the path, so only the first row with a pattern sets them. */
    const char *label;  /* in metrics and messages; by default the pattern */
    sv_dialect dialect; /* unless it is SV_COMMON, it overrides the client's */
    /* Whether the parameters name something. If not, the path does not match. May be NULL. */
    bool (*exists)(const struct sv_exchange *x, const sv_parameters *parameters);

    bool has_body;       /* which takes a slot in the queue, and is parsed before handle() */
    bool takes_any_body; /* that body is left in x->body, unparsed */
    bool is_decision;    /* its replies are timed, and its refusals logged */
    bool is_public;      /* needs no API key, and works while the server starts and stops */
    bool while_starting; /* needs no model, so it works while the server starts */
} sv_route;

/* Zeroed if no route has the path. */
typedef struct {
    const char *label; /* static, and at one address for all the methods of a path */
    sv_dialect dialect;
    unsigned allowed; /* the path's methods, with HEAD and OPTIONS */
    sv_parameters parameters;
} sv_match;

/* The first row that matches the path decides the pattern. Returns that pattern's row for the
 * method, or its first row if it has none, or NULL if no row matches. `x` is for exists(). */
const sv_route *sv_match_route(sv_match *match, const sv_route *routes, size_t count,
                               sv_method method, const char *path, const struct sv_exchange *x);

/* The value's data is NULL if the pattern has no such parameter. It need not end with NUL. */
el_str sv_parameter(const sv_parameters *parameters, const char *name);

sv_method sv_method_named(const char *name);

typedef struct {
    char text[80];
} sv_method_list;

/* Names a set of methods, as in "GET, HEAD". `separator` has four characters at most. */
sv_method_list sv_list_methods(unsigned methods, const char *separator);

#endif
