/* From a request's body to its JSON and its parts. Each step is bounded before the next begins. */
#ifndef SV_BODY_H
#define SV_BODY_H

#include "base/buffer.h"

typedef enum { SV_PLAIN, SV_GZIP, SV_ZSTD } sv_encoding;

/* From the header Content-Encoding, which may be NULL. False if it is none of ours. */
bool sv_encoding_of(sv_encoding *encoding, const char *header);

/* Takes a piece of the output. It may refuse it, and set the error. */
typedef bool sv_sink_fn(void *context, el_str piece, el_error *err);

/* Fails with ELIGO_ERR_FORMAT if the data is damaged. */
bool sv_decompress(sv_encoding encoding, el_str data, sv_sink_fn *sink, void *context,
                   el_error *err);

typedef struct {
    const char *name;
    el_str content; /* in the body */
} sv_part;

typedef struct {
    sv_part *items;
    size_t count;
} sv_parts;

bool sv_is_multipart(const char *content_type);

/* *json is the part named "request", and the others go in `arena`. Fails with ELIGO_ERR_REQUEST. */
bool sv_read_multipart(el_str *json, sv_parts *parts, const char *content_type, el_str body,
                       el_arena *arena, el_error *err);

/* About how many values JSON text has, without parsing it. */
size_t sv_count_values(el_str json);

#endif
