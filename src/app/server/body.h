/* Decoding a request's body: decompression, then multipart, then JSON. Each step's size is bounded
 * before the next begins. */
#ifndef SV_BODY_H
#define SV_BODY_H

#include "base/buffer.h"

typedef enum { SV_PLAIN, SV_GZIP, SV_ZSTD } sv_encoding;

/* Reads the header Content-Encoding, which may be NULL. False if the encoding is not supported. */
bool sv_encoding_of(sv_encoding *encoding, const char *header);

/* Receives a piece of the decompressed output. To stop, it sets the error and returns false. */
typedef bool sv_sink_fn(void *context, el_str piece, el_error *err);

/* Fails with ELIGO_ERR_FORMAT if the data is damaged. */
bool sv_decompress(sv_encoding encoding, el_str data, sv_sink_fn *sink, void *context,
                   el_error *err);

typedef struct {
    const char *name;
    el_str content; /* points into the body */
} sv_part;

typedef struct {
    sv_part *items;
    size_t count;
} sv_parts;

bool sv_is_multipart(const char *content_type);

/* Sets *json to the part named "request", and lists the others in `arena`. Fails with
 * ELIGO_ERR_REQUEST. */
bool sv_read_multipart(el_str *json, sv_parts *parts, const char *content_type, el_str body,
                       el_arena *arena, el_error *err);

/* Estimates the number of values in JSON text, without parsing it. */
size_t sv_count_values(el_str json);

#endif
