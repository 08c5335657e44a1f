/* An HTTP POST whose reply the caller pulls in chunks, so that it can stream or cancel it. */
#ifndef EL_TRANSFER_H
#define EL_TRANSFER_H

#include <curl/curl.h>

#include "base/buffer.h"

/* A zeroed el_transfer is closed. It reuses its connection from one request to the next, and must
 * not move. */
typedef struct {
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    char detail[CURL_ERROR_SIZE];

    /* The current request */
    long status;    /* 0 until the reply's headers have arrived */
    el_buffer body; /* received so far; the caller may empty it */
    bool ended;
    bool broken; /* it failed after the connection was established */
} el_transfer;

/* Adds a header to the next request. False when out of memory. */
bool el_transfer_header(el_transfer *t, const char *name, const char *prefix, const char *value);

/* Begins a request with a JSON body, which must stay valid until el_transfer_finish(). */
bool el_transfer_begin(el_transfer *t, const char *url, el_str body, el_error *err);

/* Returns once more of the body is there, or the reply has ended. Fails with ELIGO_ERR_NETWORK or
 * _CANCELLED. */
bool el_transfer_wait(el_transfer *t, el_stop stop, el_error *err);

/* A header of the reply, or NULL. It is valid until the next call. */
const char *el_transfer_reply_header(const el_transfer *t, const char *name);

/* Ends the request, and closes its connection if the reply has not ended. */
void el_transfer_finish(el_transfer *t);
void el_transfer_close(el_transfer *t);

/* Makes libcurl use a custom CA bundle, if one is named by SSL_CERT_FILE or the other variables
 * that Python's clients read. Otherwise a bundled libcurl gets the system's. */
void el_trust_named_certificates(CURL *curl);

/* A part of an http or https URL, in `arena`. NULL if it has none, or is no such URL. */
const char *el_url_part(const char *url, CURLUPart part, el_arena *arena);

/* Reads an API key from the environment. *key is NULL if the variable is unset or empty. */
bool el_key_from(const char **key, const char *variable, el_arena *arena, el_error *err);

#endif
