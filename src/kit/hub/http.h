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
    uint64_t from, end; /* the bytes wanted; an end of 0 is the file's */

    /* Receives the body of a successful reply, in chunks. */
    bool (*on_data)(struct el_get *get, el_str bytes, el_error *err);
    /* If not NULL, called at least once a second. */
    bool (*on_progress)(struct el_get *get, el_error *err);
    void *context;

    /* The last reply */
    long status;     /* 200 means that the body starts at byte 0, whatever `from` is */
    bool transient;  /* after a failure: trying again may help */
    double wait;     /* and then the seconds that the hub asks to wait, or 0 */
    el_buffer *next; /* if not NULL, receives the URL of the next page */
} el_get;

/* Follows redirects. The token goes only to the endpoint's own scheme, host and port. */
bool el_http_get(el_http *http, el_get *get, el_error *err);

/* Sleeps before a retry, for as long as the hub asks or else with exponential backoff. False if the
 * failure in `err` was not transient, there have been too many, or on_progress fails. */
bool el_http_back_off(el_http *http, el_get *get, int *failures, el_error *err);

/* Appends text with all but letters, digits, "-._~" and the bytes of `keep` percent-encoded. */
void el_put_url_part(el_buffer *out, const char *text, const char *keep);

#endif
