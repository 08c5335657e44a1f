/* GET requests to the hub. */
#ifndef EL_HTTP_H
#define EL_HTTP_H

#include "kit/hub/hub.h"

typedef struct el_http el_http;

/* The client reuses its connections from one request to the next. */
bool el_http_open(el_http **http, const eligo_hub *hub, el_error *err);
void el_http_close(el_http *http);

typedef struct el_get {
    const char *url;
    uint64_t from; /* the first byte wanted */

    /* Receives the body of a successful reply, in chunks. */
    bool (*on_data)(struct el_get *get, el_str bytes, el_error *err);
    /* If not NULL, called at least once a second. */
    bool (*on_progress)(struct el_get *get, el_error *err);
    void *context;

    /* The last reply */
    long status;     /* 200 means that the body starts at byte 0, whatever `from` is */
    bool transient;  /* after a failure: trying again may help */
    el_buffer *next; /* if not NULL, receives the URL of the next page */
} el_get;

/* Follows redirects. The token goes only to the endpoint's own scheme, host and port. */
bool el_http_get(el_http *http, el_get *get, el_error *err);

/* Sleeps before a retry, with exponential backoff. False if the failure was not transient, or there
 * have been too many. */
bool el_http_back_off(const el_get *get, int *failures);

/* Appends text with all but letters, digits, "-._~" and the bytes of `keep` percent-encoded. */
void el_put_url_part(el_buffer *out, const char *text, const char *keep);

#endif
