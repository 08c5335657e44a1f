/* Prefixes, which stay in the device's memory. */
#ifndef GG_PREFIX_H
#define GG_PREFIX_H

#include "engine/backends/ggml/model.h"

/* What a layer carries from a token to later ones: the KV cache of the path so far, or a
 * convolution's last inputs and the DeltaNet's state. */
typedef gg_tensor *gg_carried[2];

typedef struct {
    el_prefix_state base;
    gg_block block; /* empty if the tensors lie in another's */
    /* What each shared layer carries. One more follows: under EL_MASK_FULL, its first is the rows
     * that those layers give. */
    gg_carried layers[];
} gg_prefix;

/* The places in gg_prefix.layers. Some may be NULL. */
static inline size_t gg_prefix_tensors(const gg_model *m)
{
    return 2 * (m->shared_layers + 1);
}

/* The shape of one of a layer's two tensors in a prefix, which has no elements if it has none. */
void gg_carried_shape(int64_t ne[3], const el_backbone *b, size_t layer, size_t which,
                      size_t tokens);

size_t gg_prefix_size(const el_backend *backend, size_t tokens);

/* NULL if memory is short. */
el_prefix_state *gg_prefix_new(el_backend *backend, size_t tokens);

/* The same with its tensors in another block's context, which is yet to be placed. */
gg_prefix *gg_prefix_within(struct ggml_context *c, const gg_model *m, size_t tokens);

#endif
