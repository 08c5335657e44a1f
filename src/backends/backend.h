/* What the engine asks of whatever runs a backbone. Nothing above this seam knows the device. */
#ifndef EL_BACKEND_H
#define EL_BACKEND_H

#include "base/error.h"

/* What a token sees in the layers of softmax attention. */
typedef enum {
    EL_MASK_CAUSAL, /* itself and all before it */
    EL_MASK_BLOCKS, /* its whole span and all before it */
    EL_MASK_FULL    /* its whole prompt */
} el_mask;

/* All that a back end needs in order to go on after the first tokens of a prompt. */
typedef struct el_prefix {
    void (*free)(struct el_prefix *prefix);
} el_prefix;

#define EL_NO_PARENT SIZE_MAX

/* A run of tokens that follows its parent's. A prompt is the path from a root to a span. */
typedef struct {
    const int32_t *tokens; /* ids of the vocabulary */
    size_t count;          /* at least 1 */
    size_t parent;

    const el_prefix *from; /* stands for the tokens of a root, which then wants and keeps nothing */

    size_t want;   /* if not 0, a prompt ends here, and this many of its last rows are wanted */
    float *hidden; /* where they go, after the final norm */

    bool keep;
    el_prefix *kept; /* the path so far, for the caller to free; NULL unless the pass succeeded */
} el_span;

/* A forest of spans, each directly followed by its descendants. */
typedef struct {
    el_span *spans;
    size_t count;
    bool (*stop)(void *context); /* polled several times a layer; once true, it stays so */
    void *context;
    uint64_t multiply_adds; /* set by the run: those by the layers' weights */
} el_pass;

/* It serves one call at a time. A row's value depends only on its prompt, never on how that was cut
 * into spans (but for EL_MASK_BLOCKS), what was restored, or what else is in the pass. */
typedef struct el_backend {
    /* Fails with ELIGO_ERR_CANCELLED once `stop` has returned true. */
    bool (*run)(struct el_backend *backend, el_pass *pass, el_error *err);
    /* The bytes that a prefix of this many tokens takes. */
    size_t (*prefix_size)(const struct el_backend *backend, size_t tokens);
    void (*close)(struct el_backend *backend);
} el_backend;

#endif
