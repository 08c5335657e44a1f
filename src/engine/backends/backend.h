/* The interface of a back end, which runs a backbone. Nothing above it knows the device. */
#ifndef EL_BACKEND_H
#define EL_BACKEND_H

#include "base/error.h"

/* What a token attends to in the layers of softmax attention. */
typedef enum {
    EL_MASK_CAUSAL, /* itself and all before it */
    EL_MASK_BLOCKS, /* its whole span and all before it */
    EL_MASK_FULL    /* its whole prompt */
} el_mask;

/* What a back end needs to resume after a prompt's first tokens: KV cache and recurrent state. */
typedef struct el_prefix_state {
    void (*free)(struct el_prefix_state *prefix);
    size_t tokens;
} el_prefix_state;

/* Rows that are worth keeping: the vision tower's for a picture's tokens, or a sentence encoder's
 * for a question's options. */
typedef struct el_embedding {
    void (*free)(struct el_embedding *embedding);
    size_t bytes;
} el_embedding;

/* A picture as the tower takes it. Its sides are whole tokens. */
typedef struct {
    const uint8_t *rgb; /* two frames, or one if it is still */
    size_t width, height;
    bool still;
} el_pixels;

/* A picture's tokens in a prompt, row by row. In a backbone with M-RoPE, the one in row i and
 * column j has the positions (p, p + i, p + j), and the text after them goes on from p + max(rows,
 * columns). */
typedef struct {
    size_t first; /* token of the prompt */
    size_t rows, columns;
    size_t position; /* p */
    const el_embedding *embedding;
} el_grid;

/* Placeholder token ids for a grid's first token, and for its others. */
enum { EL_GRID_START = -2, EL_GRID_REST = -3 };

/* A prompt's grids, in order. */
typedef struct {
    el_grid *items;
    size_t count;
} el_grids;

/* The last grid that starts at or before a token, or NULL. */
static inline const el_grid *el_grid_before(el_grids grids, size_t token)
{
    size_t low = 0;
    for (size_t high = grids.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (grids.items[middle].first <= token)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &grids.items[low - 1] : NULL;
}

/* The position of a token of text. */
static inline size_t el_text_position(const el_grid *before, size_t token)
{
    if (!before)
        return token;
    const size_t side = before->rows > before->columns ? before->rows : before->columns;
    return before->position + side + token - before->first - before->rows * before->columns;
}

typedef struct {
    size_t axes[3];
} el_position;

/* The position of any token, of text or of a picture. */
static inline el_position el_position_of(el_grids grids, size_t token)
{
    const el_grid *grid = el_grid_before(grids, token);
    const size_t place = grid ? token - grid->first : 0;
    if (grid && place < grid->rows * grid->columns)
        return (el_position){{grid->position, grid->position + place / grid->columns,
                              grid->position + place % grid->columns}};
    const size_t text = el_text_position(grid, token);
    return (el_position){{text, text, text}};
}

#define EL_NO_PARENT SIZE_MAX

/* A run of tokens that follows its parent's. A prompt is the path from a root to a span. */
typedef struct {
    const int32_t *tokens; /* ids of the vocabulary */
    size_t count;          /* at least 1 */
    size_t parent;

    /* If not NULL, the span is a root restored from this state, and wants and keeps nothing. It has
     * all of the state's tokens or, if the back end resumes anywhere, the first of them. */
    const el_prefix_state *from;

    /* If not 0, a prompt ends here, and this many of its last rows are wanted. They may lie in the
     * spans before, but not in a restored one. */
    size_t want;
    float *hidden; /* where they go, after the final norm */

    /* With `keep`, a pass that succeeds saves the state of the path so far in `kept`, for the
     * caller to free. Otherwise that is NULL. */
    bool keep;
    el_prefix_state *kept;

    el_grids grids; /* of any prompt that goes through the span */
    size_t type; /* of the prompt that ends here: its row of EL_ENTRY_TYPES, under EL_MASK_FULL */
} el_span;

/* A forest of spans, each directly followed by its descendants. */
typedef struct {
    el_span *spans;
    size_t count;
    el_stop stop;           /* polled several times a layer */
    uint64_t multiply_adds; /* the run adds those of the matmuls with the layers' weights */
} el_pass;

/* A back end serves one call at a time, but others may run while that one is inside `stop`. A row's
 * value depends only on its prompt, never on how that was cut into spans (but for EL_MASK_BLOCKS),
 * what was restored, or what else is in the pass. */
typedef struct el_backend {
    /* Fails with ELIGO_ERR_CANCELLED once it is asked to stop. */
    bool (*run)(struct el_backend *backend, el_pass *pass, el_error *err);
    /* Runs the vision tower, which it loads on first use, and fails in the same way. The caller
     * frees the embedding. */
    bool (*encode_image)(struct el_backend *backend, el_embedding **embedding,
                         const el_pixels *picture, el_stop stop, el_error *err);
    /* The bytes that a prefix of this many tokens takes. */
    size_t (*prefix_size)(const struct el_backend *backend, size_t tokens);
    void (*close)(struct el_backend *backend);
    size_t pass_tokens;    /* that a pass should have at most, beyond those of its first prompt */
    bool resumes_anywhere; /* within a prefix, and not only at its end */
} el_backend;

#endif
