/* One request and its reply. */
#ifndef SV_EXCHANGE_H
#define SV_EXCHANGE_H

#include "app/server/body.h"
#include "app/server/server.h"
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
    SV_TOO_LARGE,
    SV_UNKNOWN_ENCODING,
    SV_QUEUE_FULL,
    SV_CLIENT_LEFT,
    SV_INTERNAL,
    SV_NOT_READY,
    SV_LATE,
    SV_BAD_GATEWAY
} sv_cause;

/* Whose errors a client reads. The common body serves TypeSafe's, llama.cpp's and vllm-sr's. */
typedef enum { SV_COMMON, SV_OPENAI, SV_OLLAMA, SV_CLOUDFLARE } sv_dialect;

typedef struct {
    const char *path;
    bool (*handle)(sv_exchange *x);
    bool is_decision; /* it takes a POST with a body, and a place in the queue; the others a GET */
    bool is_public;   /* to those without a key, and while the server starts and stops */
    bool while_starting; /* it needs no model, so it works while the server starts */
} sv_route;

struct sv_exchange {
    sv_server *server;
    sv_connection *connection;
    const sv_route *route; /* NULL if there is none */
    const char *path;      /* without the server's prefix */
    const char *model;     /* that the path or the query names, or NULL */
    char id[129];
    double start;
    sv_dialect dialect;
    el_arena arena;

    /* The request */
    bool debug; /* x-vsr-debug */
    bool queued;
    size_t queued_bytes, received;
    sv_encoding encoding;
    el_buffer body;
    el_str json;
    const el_json *root;
    sv_parts parts;

    /* The reply */
    unsigned status;
    const char *content_type;
    el_buffer reply, timing;
    el_buffer headers; /* names and values, each ending in NUL */
    sv_relay *relay;   /* has the reply, if it is a back end's */
    bool logged;

    /* If it failed */
    sv_cause cause;
    el_error error;
    el_str blamed_entry;           /* of a batch; its data is NULL otherwise */
    const el_json *blamed_request; /* in which the error's field lies */
};

/* Expressions that say why the request fails, and are false. */
#define sv_fail(x, why, ...) \
    (el_error_set(&(x)->error, ELIGO_ERR_REQUEST, __VA_ARGS__), (x)->cause = (why), false)
#define sv_fail_over(x, why, max, ...) \
    (sv_fail(x, why, __VA_ARGS__) || ((x)->error.limit = (max), false))
#define sv_fail_field(x, field, ...) \
    (sv_fail(x, SV_INVALID, __VA_ARGS__) || el_blame(&(x)->error, NULL, field))

/* The same for x->error, which the library or src/base has set. */
bool sv_fail_with_error(sv_exchange *x);

/* Fails while the server starts and stops. */
bool sv_check_ready(sv_exchange *x);
/* Fails, and blames `field`, if the object has a key twice. */
bool sv_check_unique(sv_exchange *x, const el_json *object, const char *field);

/* Makes the status and the reply those of the failure. */
void sv_put_fault(sv_exchange *x);
unsigned sv_status_of(sv_cause cause);

/* ---- In headers.c. Neither adds one whose value is NULL or empty. ---- */

/* For a value that is fit for a header. */
void sv_pass_header(sv_exchange *x, const char *name, const char *value);
/* For any text, which is percent-encoded where it is not printable ASCII, and cut at 2,000 bytes.
 */
void sv_add_header(sv_exchange *x, const char *name, el_str text);

/* ---- In intake.c ---- */

/* Takes a place in the queue, for a body of the length that is declared. */
bool sv_admit(sv_exchange *x, const char *content_length, const char *content_encoding);
bool sv_append_body(sv_exchange *x, el_str piece);
/* Sets `json`, `root` and `parts` from the whole body. */
bool sv_parse_body(sv_exchange *x, const char *content_type);
/* Gives back its place in the queue, and its body. */
void sv_leave_queue(sv_exchange *x);

/* ---- In routes.c ---- */

/* Sets `route`, and `model` and `dialect` where the path decides them. */
void sv_find_route(sv_exchange *x);

#endif
