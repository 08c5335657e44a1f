/* A POST whose reply is pulled piece by piece, so that its caller stays in charge. */
#ifndef EL_TRANSFER_H
#define EL_TRANSFER_H

#include <curl/curl.h>

#include "base/buffer.h"

/* Zeroed, it is closed. It keeps its connection from one request to the next, and must not move. */
typedef struct {
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    char detail[CURL_ERROR_SIZE];

    /* Of the request at hand */
    long status;    /* 0 until the reply's headers are there */
    el_buffer body; /* what has come; the caller may empty it */
    bool ended;
    bool broken; /* it failed on a connection that had been made */
} el_transfer;

/* Adds a header to the next request. False when out of memory. */
bool el_transfer_header(el_transfer *t, const char *name, const char *prefix, const char *value);

/* Begins a request with a JSON body, which must last until it is finished. */
bool el_transfer_begin(el_transfer *t, const char *url, el_str body, el_error *err);

/* Returns once more of the body is there, or the reply has ended. Fails with ELIGO_ERR_NETWORK or
 * _CANCELLED. */
bool el_transfer_wait(el_transfer *t, el_stop stop, el_error *err);

/* A header of the reply, or NULL. It lasts until the next call. */
const char *el_transfer_reply_header(const el_transfer *t, const char *name);

/* Ends the request, and closes its connection if the reply has not ended. */
void el_transfer_finish(el_transfer *t);
void el_transfer_close(el_transfer *t);

/* Points libcurl at a company's certificates, by the variables that Python's clients read. */
void el_trust_named_certificates(CURL *curl);

/* A part of an http or https URL, in `arena`. NULL if it has none, or is no such URL. */
const char *el_url_part(const char *url, CURLUPart part, el_arena *arena);

/* Reads a key from the environment. *key stays NULL if the variable is unset or empty. */
bool el_key_from(const char **key, const char *variable, el_arena *arena, el_error *err);

#endif
