/* A checkpoint read as a language model's backbone: its sizes, and its weights by role. */
#ifndef EL_BACKBONE_H
#define EL_BACKBONE_H

#include "engine/weights/architecture.h"

typedef struct el_backbone {
    const el_architecture *architecture;
    el_storage storage;
    size_t width, ffn_width, vocabulary, context;
    size_t heads, kv_heads, head_dim, rope_dim;
    size_t delta_key_heads, delta_value_heads;
    float epsilon;
    bool mrope; /* a picture's tokens have positions in time, height and width */

    size_t adapter_rank;
    float adapter_scale;

    /* A token's input is its row of the first, plus row 0 of the second and its position's row of
     * the third, where the architecture has those. */
    const el_tensor *embedding, *type_embedding, *position_embedding;
    el_layers layers;
    size_t head_layers; /* how many of those are a head's */
} el_backbone;

/* Reads the sizes and each layer's kind from the checkpoint's settings alone. Free the backbone
 * even after a failure. */
bool el_backbone_read_settings(el_backbone *backbone, const el_checkpoint *checkpoint,
                               el_error *err);

/* Finds and checks every tensor. A tensor in a layer that would go unused is an error, since the
 * answers would be wrong. */
bool el_backbone_bind(el_backbone *backbone, const el_checkpoint *checkpoint, el_error *err);

/* The last step of that: it attaches a LoRA adapter's tensors, if the checkpoint has one. */
bool el_backbone_bind_adapter(el_backbone *backbone, const el_checkpoint *checkpoint,
                              el_error *err);

void el_backbone_free(el_backbone *backbone);

/* Of the widest feed-forward. */
static inline size_t el_max_ffn_width(const el_backbone *b)
{
    return el_max(b->ffn_width,
                  b->head_layers ? b->architecture->head_layers->widening * b->width : 0);
}

/* The floats in a row of queries, with their gates. */
static inline size_t el_query_width(const el_backbone *b)
{
    return (b->architecture->output_gate ? 2 : 1) * b->heads * b->head_dim;
}

#endif
