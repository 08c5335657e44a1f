/* Prefixes, which stay in the device's memory. */
#include "engine/backends/ggml/layout.h"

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

size_t gg_prefix_size(const el_backend *backend, size_t tokens)
{
    const gg_model *m = (const gg_model *)backend;
    /* Too little is shared under this mask to pay for the copies, so no cache has room. */
    if (m->mask == EL_MASK_FULL)
        return SIZE_MAX / 2;
    size_t size = 0;
    for (size_t i = 0; i < 2 * m->layer_count; i++) {
        int64_t ne[3];
        gg_carried_shape(ne, m->shape, i / 2, i % 2, tokens);
        size += (size_t)(ne[0] * ne[1] * ne[2]) * sizeof(float);
    }
    return size;
}

static void free_prefix(el_prefix_state *prefix)
{
    gg_prefix *impl = (gg_prefix *)prefix;
    gg_block_free(&impl->block, impl->m);
    free(impl);
}

el_prefix_state *gg_prefix_new(el_backend *backend, size_t tokens)
{
    gg_model *m = (gg_model *)backend;
    gg_prefix *prefix = el_new(1, sizeof *prefix + m->layer_count * sizeof(gg_carried));
    el_error ignored;
    if (!prefix)
        return NULL;
    prefix->base.free = free_prefix;
    prefix->base.tokens = tokens;
    prefix->m = m;
    const bool ok = gg_block_begin(&prefix->block, 2 * m->layer_count, &ignored);
    for (size_t i = 0; ok && i < 2 * m->layer_count; i++) {
        int64_t ne[3];
        gg_carried_shape(ne, m->shape, i / 2, i % 2, tokens);
        if (ne[0])
            prefix->layers[i / 2][i % 2] =
                ggml_new_tensor(prefix->block.context, GGML_TYPE_F32, 3, ne);
    }
    if (ok && gg_block_place(&prefix->block, m, &ignored))
        return &prefix->base;
    free_prefix(&prefix->base);
    return NULL;
}
