/* What a decider is, as a typed value: for listings, memory estimates and its identity. */
#ifndef EL_DESCRIPTION_H
#define EL_DESCRIPTION_H

#include "base/json.h"

/* The most parts that a decider may have, with one that is shared counted at each use. */
enum { EL_MAX_PARTS = 1000 };

typedef enum {
    EL_LOCAL_MODEL,
    EL_REMOTE,
    EL_CASCADE,
    EL_AVERAGE,
    EL_CALIBRATED,
    EL_LEARNED,
    EL_OTHER_KIND /* a decision log's replies, or a kind of a later release */
} el_decider_kind;

/* A text that is NULL and a count that is 0 do not apply. It owns nothing. */
typedef struct el_description {
    el_decider_kind kind;
    const char *name;
    const char *fingerprint; /* of its weights, its address or its parts; "identity" in JSON */
    bool sees_images, sees_video;
    bool joint;  /* a question's answer depends on the others */
    bool remote; /* it is a server, or asks one */
    uint64_t memory_bytes, tower_bytes, gpu_bytes, file_bytes; /* of its local models */

    /* A local model */
    const char *family, *architecture, *attention, *readout, *precision;
    const char *path, *format, *weight_type, *base, *mmproj;
    uint64_t context, layers, width, vocabulary, layer_parameters, weight_bytes;
    uint64_t features, max_pixels;
    const char *notice;               /* for its users; it follows the name */
    const char *device, *device_note; /* once it is loaded */

    /* A remote server */
    const char *url, *model;
    uint64_t concurrency;

    /* One that combines others */
    const struct el_description *inner;
    size_t inner_count;
    const double *stage_thresholds; /* of a cascade: one for each stage but the last */
    uint64_t orders;                /* of an average */
    double temperatures[ELIGO_SCORE + 1], threshold; /* of a calibration */
} el_description;

/* The top probability from which its answers may be acted on, or NaN if it has none. */
double el_threshold_of(const el_description *d);

/* Whether it is of that kind, or has such a one among its parts. */
bool el_is_or_has(const el_description *d, el_decider_kind kind);

static inline bool el_has_stages(const el_description *d)
{
    return el_is_or_has(d, EL_CASCADE);
}

/* ---- In description_fields.c: by the names of its JSON ---- */

/* Writes the members of its JSON object. */
void el_put_description(el_buffer *out, const el_description *d);

/* As eligo_description_text() and eligo_description_number(). */
const char *el_description_text(const el_description *d, const char *key);
double el_description_number(const el_description *d, const char *key);

/* No struct crosses a library's edge, so a description is rebuilt from such a pair of functions. */
typedef struct {
    const char *(*text)(const void *handle, const char *key);
    double (*number)(const void *handle, const char *key);
    const void *handle;
} el_description_source;

/* What it points to is copied into `arena`. */
bool el_description_read(el_description *d, el_description_source source, el_arena *arena,
                         el_error *err);
bool el_description_copy(el_description *d, const el_description *from, el_arena *arena,
                         el_error *err);
/* From a stored file. A member of the wrong type counts as absent. */
bool el_description_of_json(el_description *d, const el_json *object, el_arena *arena,
                            el_error *err);

#endif
