/* One request and its reply. */
#ifndef SV_EXCHANGE_H
#define SV_EXCHANGE_H

#include "app/server/body.h"
#include "app/server/route.h"
#include "app/server/server.h"
#include "base/file.h"
#include "protocol/request.h"

typedef enum {
    SV_NO_ERROR,
    SV_INVALID,
    SV_TOO_MANY_TOKENS,
    SV_BAD_MEDIA,
    SV_BAD_ENCODING,
    SV_UNSUPPORTED,
    SV_MODEL_TOO_LARGE,
    SV_NO_KEY,
    SV_FORBIDDEN,
    SV_NO_MODEL,
    SV_NO_ROUTE,
    SV_WRONG_METHOD,
    SV_CONFLICT,
    SV_TOO_LARGE,
    SV_UNKNOWN_ENCODING,
    SV_QUEUE_FULL,
    SV_CLIENT_LEFT,
    SV_INTERNAL,
    SV_NOT_READY,
    SV_LATE,
    SV_BAD_GATEWAY
} sv_cause;

struct sv_exchange {
    sv_server *server;
    sv_connection *connection;
    sv_method method;
    const sv_route *route; /* NULL if no route has the path; another method's, if this has none */
    sv_match match;
    const char *path;  /* without the server's prefix */
    const char *model; /* named by the path or the query string, or NULL */
    char id[129];
    double start;
    sv_dialect dialect;
    el_arena arena;

    /* The request */
    bool debug;    /* x-vsr-debug */
    bool admitted; /* its body is kept as it arrives */
    bool queued;   /* it holds a slot */
    size_t queued_bytes, received;
    sv_encoding encoding;
    el_buffer body;
    el_str json;
    const el_json *root;
    sv_parts parts;

    /* The model that it was given to, or NULL, and what that was when it answered */
    const sv_model *asked;
    const el_description *answered_by;

    /* The reply */
    unsigned status;
    const char *content_type;
    el_buffer reply, timing;
    el_buffer headers; /* names and values, each ending in NUL */
    sv_relay *relay;   /* streams the reply, if that comes from a back end */
    el_file *file;     /* if not NULL, it is the reply. The exchange closes it */
    bool logged;

    /* If it failed */
    sv_cause cause;
    el_error error;
    el_str blamed_entry;           /* the batch entry that failed; otherwise its data is NULL */
    const el_json *blamed_request; /* the request that error.field refers to */
};

/* Expressions that record why the request fails, and are false. */
#define sv_fail(x, why, ...) \
    (el_error_set(&(x)->error, ELIGO_ERR_REQUEST, __VA_ARGS__), (x)->cause = (why), false)
#define sv_fail_over(x, why, max, ...) \
    ((void)sv_fail(x, why, __VA_ARGS__), (x)->error.limit = (max), false)
#define sv_fail_field(x, field, ...) \
    ((void)sv_fail(x, SV_INVALID, __VA_ARGS__), el_blame(&(x)->error, NULL, field), false)

/* Derives the cause from x->error, which the library or src/base has set. Returns false. */
bool sv_fail_with_error(sv_exchange *x);
/* Records that memory ran out. Returns false. */
bool sv_fail_memory(sv_exchange *x);

/* Fails while the server starts and stops. */
bool sv_check_ready(sv_exchange *x);
/* Fails, and blames `field`, if the object has a key twice. */
bool sv_check_unique(sv_exchange *x, const el_json *object, const char *field);

/* Replaces the status and the reply with the error's, in the client's dialect. */
void sv_put_fault(sv_exchange *x);
sv_cause sv_cause_of(const el_error *err);
unsigned sv_status_of(sv_cause cause);

/* ---- In headers.c. Both skip a header whose value is NULL or empty. ---- */

/* Adds a value unchanged, so it must already be valid in a header. */
void sv_pass_header(sv_exchange *x, const char *name, const char *value);
/* Adds any text, percent-encoded where it is not printable ASCII, and cut at 2,000 bytes. */
void sv_add_header(sv_exchange *x, const char *name, el_str text);

/* ---- In intake.c ---- */

/* Checks the body's declared length and encoding, and that the queue is not full already. */
bool sv_admit(sv_exchange *x, const char *content_length, const char *content_encoding);
bool sv_append_body(sv_exchange *x, el_str piece);
/* Takes a slot in the queue, and sets `json`, `root` and `parts` from the whole body. */
bool sv_parse_body(sv_exchange *x, const char *content_type);
/* Releases the slot in the queue, and frees the body. It may be called more than once. */
void sv_leave_queue(sv_exchange *x);

/* ---- In routes.c ---- */

/* Sets `route` and `match`, and `model` and `dialect` where the path decides them. Fails only for
 * lack of memory. A handler reads the path's parameters with sv_parameter(&x->match.parameters). */
bool sv_find_route(sv_exchange *x);
/* For a route "/{page...}" to the files of src/app/web. */
bool sv_has_page(const sv_exchange *x, const sv_parameters *parameters);
bool sv_send_page(sv_exchange *x);

/* The set of the methods that any route has. */
unsigned sv_all_methods(void);

#endif
