/* The rows of a pass on the device, and the prefixes that passes leave there. */
#ifndef GG_LAYOUT_H
#define GG_LAYOUT_H

#include "engine/backends/ggml/graph.h"
#include "engine/backends/tree.h"

/* What a layer carries from a token to later ones: the KV cache of the path so far, or a
 * convolution's last inputs and the DeltaNet's state. */
typedef gg_tensor *gg_carried[2];

typedef struct {
    el_prefix_state base;
    gg_model *m;
    gg_block block;
    gg_carried layers[];
} gg_prefix;

typedef struct {
    el_tree tree;
    gg_carried *carried; /* by segment, in the graph that is being built */
    gg_block block;
    gg_tensor *x;               /* [width, rows] */
    gg_tensor *positions;       /* of each row, for one axis after another */
    gg_visibility visible;      /* for all rows, and without a window */
    gg_tensor *sources;         /* for whole prompts, each row's in the shared tree */
    gg_tensor *types;           /* of each row's prompt, if there are head layers */
    gg_tensor *wanted, *hidden; /* rows, and their results; NULL if none is wanted */
} gg_layout;

/* The pass's tree, with the tokens' embeddings. Free a layout even after a failure. */
bool gg_layout_of_pass(gg_layout *layout, gg_model *m, const el_pass *pass, el_error *err);

/* The next few prompts of `shared`, as el_tree_of_prompts() chooses them. Its x is left to be
 * filled. */
bool gg_layout_of_prompts(gg_layout *layout, gg_model *m, const gg_layout *shared, size_t *next,
                          el_error *err);

/* Gives the spans the rows that they want. */
void gg_read_hidden(const gg_layout *layout);

void gg_layout_free(gg_layout *layout, gg_model *m);

size_t gg_prefix_size(const el_backend *backend, size_t tokens);

/* NULL if memory is short. */
el_prefix_state *gg_prefix_new(el_backend *backend, size_t tokens);

/* The shape of one of the two tensors that a layer carries, which has no elements if it has none.
 */
void gg_carried_shape(int64_t ne[3], const el_backbone *b, size_t layer, size_t which,
                      size_t tokens);

/* x after a layer's mixer and feed-forward; of the wanted rows alone, if it is the last. */
gg_tensor *gg_layer(gg_work *w, const gg_layout *layout, size_t layer);

#endif
