#include "engine/backends/ggml/prefix.h"

void gg_carried_shape(int64_t ne[3], const el_backbone *b, size_t layer, size_t which,
                      size_t tokens)
{
    const size_t channels = (2 * b->delta_key_heads + b->delta_value_heads) * EL_DELTA_DIM;
    const size_t shapes[][2][3] = {
        [EL_ATTENTION] = {{b->head_dim, b->kv_heads, tokens}, {b->head_dim, b->kv_heads, tokens}},
        [EL_DELTANET] = {{EL_CONV_TAPS - 1, channels, 1},
                         {EL_DELTA_DIM, EL_DELTA_DIM, b->delta_value_heads}},
        [EL_SHORT_CONV] = {{EL_SHORT_TAPS - 1, b->width, 1}}};
    for (size_t i = 0; i < 3; i++)
        ne[i] = (int64_t)shapes[b->layers.at[layer].mixer][which][i];
}

static void shape_of(int64_t ne[3], const gg_model *m, size_t tensor, size_t tokens)
{
    const bool has_rows = m->shared_layers < m->shape->layers.count && tensor % 2 == 0;
    ne[0] = has_rows ? (int64_t)m->shape->width : 0;
    ne[1] = (int64_t)tokens;
    ne[2] = 1;
    if (tensor / 2 < m->shared_layers)
        gg_carried_shape(ne, m->shape, tensor / 2, tensor % 2, tokens);
}

size_t gg_prefix_size(const el_backend *backend, size_t tokens)
{
    const gg_model *m = (const gg_model *)backend;
    size_t size = 0;
    for (size_t i = 0; i < gg_prefix_tensors(m); i++) {
        int64_t ne[3];
        shape_of(ne, m, i, tokens);
        size += (size_t)(ne[0] * ne[1] * ne[2]) * sizeof(float);
    }
    return size;
}

static void free_prefix(el_prefix_state *prefix)
{
    gg_block_free(&((gg_prefix *)prefix)->block);
    free(prefix);
}

static gg_prefix *without_tensors(const gg_model *m, size_t tokens)
{
    gg_prefix *prefix = el_new(1, sizeof *prefix + gg_prefix_tensors(m) * sizeof(gg_tensor *));
    if (prefix)
        prefix->base = (el_prefix_state){.free = free_prefix, .tokens = tokens};
    return prefix;
}

static void add_tensors(gg_prefix *prefix, struct ggml_context *c, const gg_model *m)
{
    for (size_t i = 0; i < gg_prefix_tensors(m); i++) {
        int64_t ne[3];
        shape_of(ne, m, i, prefix->base.tokens);
        if (ne[0])
            prefix->layers[i / 2][i % 2] = ggml_new_tensor(c, GGML_TYPE_F32, 3, ne);
    }
}

gg_prefix *gg_prefix_within(struct ggml_context *c, const gg_model *m, size_t tokens)
{
    gg_prefix *prefix = without_tensors(m, tokens);
    if (prefix)
        add_tensors(prefix, c, m);
    return prefix;
}

el_prefix_state *gg_prefix_new(el_backend *backend, size_t tokens)
{
    gg_model *m = (gg_model *)backend;
    gg_prefix *prefix = without_tensors(m, tokens);
    el_error ignored;
    if (!prefix)
        return NULL;
    if (gg_block_begin(&prefix->block, gg_prefix_tensors(m), &ignored)) {
        add_tensors(prefix, prefix->block.context, m);
        if (gg_block_place(&prefix->block, &m->heap, &ignored))
            return &prefix->base;
    }
    free_prefix(&prefix->base);
    return NULL;
}
