/* A layer of the backbone as a graph. The equations are with the CPU's mixers. A mixer's products
 * take all rows at once, and only the mixing itself goes segment by segment. */
#include <math.h>

#include "engine/backends/ggml/layout.h"

typedef struct {
    gg_work *w;
    struct ggml_context *c;
    const el_backbone *b;
    const gg_layout *layout;
    size_t index;
    const gg_part *parts;
    gg_tensor *in[3]; /* what the mixer takes, for all rows */
} layer;

static gg_tensor *project(const layer *l, el_part part, gg_tensor *x)
{
    return gg_project(l->w, &l->parts[part], x);
}

static gg_tensor *norm(const layer *l, el_part part, gg_tensor *x)
{
    return ggml_mul(l->c, ggml_rms_norm(l->c, x, l->b->epsilon), l->parts[part].weight);
}

static gg_tensor *rows_of(const layer *l, gg_tensor *x, int axis, const gg_segment *s)
{
    return gg_slice(l->w, x, axis, s->row, s->count);
}

/* Gives a segment's rows, and sets its `carried`. */
typedef gg_tensor *mixer_fn(const layer *l, gg_segment *s);

/* Each piece goes on from the one before, as a segment does from its parent. */
static void mix_in_pieces(const layer *l, gg_rows *out, mixer_fn *mixer, gg_segment *s,
                          size_t max_rows)
{
    gg_segment piece = *s, before;
    for (; piece.row < s->row + s->count; piece.row += piece.count) {
        piece.count = el_min(max_rows, s->row + s->count - piece.row);
        gg_add_rows(l->w, out, mixer(l, &piece));
        before = piece;
        piece.parent = &before;
    }
    memcpy(s->carried, piece.carried, sizeof s->carried);
}

static gg_tensor *mix(const layer *l, mixer_fn *mixer, size_t max_rows)
{
    gg_rows out = {0};
    for (gg_segment *s = l->layout->segments; s < l->layout->segments + l->layout->count; s++) {
        if (s->from)
            memcpy(s->carried, s->from->layers[l->index], sizeof s->carried);
        else
            mix_in_pieces(l, &out, mixer, s, max_rows);
        for (size_t i = 0; s->keep && i < EL_COUNT(s->carried); i++)
            if (s->keep->layers[l->index][i])
                gg_store(l->w, s->carried[i], s->keep->layers[l->index][i]);
    }
    return gg_all_rows(l->w, &out);
}

/* ---- Softmax attention ---- */

static gg_tensor *apply_rope(const layer *l, el_part part, gg_tensor *heads)
{
    const int dim = (int)l->b->rope_dim, half = dim / 2;
    int sections[GGML_MROPE_SECTIONS] = {(half + 2) / 3, (half + 1) / 3, half / 3};
    heads = l->b->qk_norm ? norm(l, part, heads) : heads;
    if (l->b->mrope)
        return ggml_rope_multi(l->c, heads, l->layout->positions, NULL, dim, sections,
                               GGML_ROPE_TYPE_IMROPE, 0, l->b->rope_base, 1, 0, 1, 0, 0);
    return ggml_rope_ext(l->c, heads, l->layout->positions, NULL, dim,
                         l->b->interleaved_rope ? GGML_ROPE_TYPE_NORMAL : GGML_ROPE_TYPE_NEOX, 0,
                         l->b->rope_base, 1, 0, 1, 0, 0);
}

static gg_tensor *attend(const layer *l, gg_segment *s)
{
    for (size_t i = 0; i < EL_COUNT(s->carried); i++) {
        gg_tensor *own = rows_of(l, l->in[1 + i], 2, s);
        s->carried[i] = s->parent ? ggml_concat(l->c, s->parent->carried[i], own, 2) : own;
    }
    return gg_attend(l->w, rows_of(l, l->in[0], 2, s), s->carried[0], s->carried[1],
                     rows_of(l, l->layout->visible, 1, s), l->layout->counting);
}

static gg_tensor *attention(layer *l, gg_tensor *u)
{
    const size_t dim = l->b->head_dim, heads = l->b->heads, kv = l->b->kv_heads;
    const size_t step = l->b->gated_attention ? 2 * dim : dim;
    gg_tensor *q = project(l, EL_ATTN_Q, u);
    l->in[0] = apply_rope(l, EL_ATTN_Q_NORM, gg_heads(l->w, q, 0, dim, heads, step));
    l->in[1] =
        apply_rope(l, EL_ATTN_K_NORM, gg_heads(l->w, project(l, EL_ATTN_K, u), 0, dim, kv, dim));
    l->in[2] = gg_heads(l->w, project(l, EL_ATTN_V, u), 0, dim, kv, dim);
    gg_tensor *y = mix(l, attend, SIZE_MAX); /* which makes its own blocks */
    if (l->b->gated_attention) {
        gg_tensor *gates =
            ggml_cont_2d(l->c, gg_heads(l->w, q, dim, dim, heads, step), y->ne[0], y->ne[1]);
        y = ggml_mul(l->c, y, ggml_sigmoid(l->c, gates));
    }
    return project(l, EL_ATTN_OUT, y);
}

/* ---- Mixers that carry a state ---- */

static gg_tensor *state_before(const layer *l, const gg_segment *s, size_t which)
{
    int64_t ne[3];
    if (s->parent)
        return s->parent->carried[which];
    gg_carried_shape(ne, l->b, l->index, which, 0);
    return ggml_reshape_3d(l->c, ggml_view_1d(l->c, l->w->m->zeros, ne[0] * ne[1] * ne[2], 0),
                           ne[0], ne[1], ne[2]);
}

static gg_tensor *convolve(const layer *l, gg_segment *s, el_part taps)
{
    gg_tensor *before = state_before(l, s, 0);
    gg_tensor *inputs =
        ggml_concat(l->c, before, ggml_transpose(l->c, rows_of(l, l->in[0], 1, s)), 0);
    s->carried[0] = ggml_cont(l->c, gg_slice(l->w, inputs, 0, s->count, (size_t)before->ne[0]));
    return ggml_ssm_conv(l->c, inputs, l->parts[taps].weight);
}

static gg_tensor *convolve_briefly(const layer *l, gg_segment *s)
{
    return convolve(l, s, EL_SHORT_KERNEL);
}

static gg_tensor *short_conv(layer *l, gg_tensor *u)
{
    gg_tensor *all = project(l, EL_SHORT_IN, u), *thirds[3];
    for (size_t i = 0; i < EL_COUNT(thirds); i++)
        thirds[i] = gg_slice(l->w, all, 0, i * l->b->width, l->b->width);
    l->in[0] = ggml_mul(l->c, thirds[0], thirds[2]);
    return project(l, EL_SHORT_OUT,
                   ggml_mul(l->c, mix(l, convolve_briefly, GG_ROW_BLOCK), thirds[1]));
}

/* ggml pairs value head h with key head h % keys. For the other order, each gets its own copy. */
static gg_tensor *for_value_heads(const layer *l, gg_tensor *x)
{
    const int64_t members = (int64_t)(l->b->delta_value_heads / l->b->delta_key_heads);
    if (l->b->tiled_value_heads || members == 1)
        return x;
    gg_tensor *heads = ggml_reshape_3d(l->c, x, x->ne[0], 1, x->ne[1] * x->ne[2]);
    return ggml_reshape_3d(l->c, ggml_repeat_4d(l->c, heads, x->ne[0], members, heads->ne[2], 1),
                           x->ne[0], members * x->ne[1], x->ne[2]);
}

/* A copy, since Vulkan wants the start aligned. */
static gg_tensor *gates_of(const layer *l, gg_tensor *all, const gg_segment *s)
{
    return ggml_cont_3d(l->c, rows_of(l, all, 1, s), 1, all->ne[0], (int64_t)s->count);
}

static gg_tensor *recur(const layer *l, gg_segment *s)
{
    enum { DIM = EL_DELTA_DIM };
    struct ggml_context *c = l->c;
    const size_t keys = l->b->delta_key_heads, values = l->b->delta_value_heads;
    const size_t row = values * DIM * sizeof(float);
    gg_tensor *qkv = ggml_silu(c, convolve(l, s, EL_DELTA_CONV));
    gg_tensor *qk = ggml_rms_norm(c, gg_heads(l->w, qkv, 0, DIM, 2 * keys, DIM), 1e-6f / DIM);
    qk = for_value_heads(l, ggml_scale(c, qk, 1 / sqrtf(DIM)));
    const size_t heads = (size_t)qk->ne[1] / 2;
    gg_tensor *q = gg_slice(l->w, qk, 1, 0, heads), *k = gg_slice(l->w, qk, 1, heads, heads);
    gg_tensor *v = gg_heads(l->w, qkv, 2 * keys * DIM, DIM, values, DIM);
    gg_tensor *decay = gates_of(l, l->in[1], s), *beta = gates_of(l, l->in[2], s);
    gg_tensor *state = state_before(l, s, 1);
#if EL_GGML_1
    gg_tensor *out = ggml_gated_delta_net(c, q, k, v, decay, beta, state, 1);
#else
    gg_tensor *out = ggml_gated_delta_net(c, q, k, v, decay, beta,
                                          ggml_reshape_1d(c, state, ggml_nelements(state)));
#endif
    /* The new state follows the tokens' rows. */
    s->carried[1] = ggml_view_3d(c, out, DIM, DIM, (int64_t)values, DIM * sizeof(float),
                                 (size_t)DIM * DIM * sizeof(float), s->count * row);
    return gg_slice(l->w, out, 1, 0, s->count);
}

static gg_tensor *deltanet(layer *l, gg_tensor *u)
{
    struct ggml_context *c = l->c;
    const size_t dim = EL_DELTA_DIM, heads = l->b->delta_value_heads;
    gg_tensor *time = ggml_add(c, project(l, EL_DELTA_A, u), l->parts[EL_DELTA_DT_BIAS].weight);
    l->in[0] = project(l, EL_DELTA_QKV, u);
    l->in[1] = ggml_mul(c, ggml_softplus(c, time), l->parts[EL_DELTA_RATE].weight);
    l->in[2] = ggml_sigmoid(c, project(l, EL_DELTA_B, u));
    gg_tensor *y = mix(l, recur, GG_ROW_BLOCK);
    y = norm(l, EL_DELTA_NORM, gg_heads(l->w, y, 0, dim, heads, dim));
    gg_tensor *z = project(l, EL_DELTA_Z, u);
    return project(l, EL_DELTA_OUT, ggml_swiglu_split(c, z, ggml_reshape(c, y, z)));
}

/* ---- The whole ---- */

static gg_tensor *feed_forward(const layer *l, gg_tensor *x)
{
    const size_t rows = (size_t)x->ne[1];
    gg_rows out = {0};
    for (size_t first = 0; first < rows; first += GG_ROW_BLOCK) {
        gg_tensor *some = gg_slice(l->w, x, 1, first, el_min(GG_ROW_BLOCK, rows - first));
        gg_tensor *u = norm(l, EL_FFN_NORM, some);
        gg_tensor *gated =
            ggml_swiglu_split(l->c, project(l, EL_FFN_GATE, u), project(l, EL_FFN_UP, u));
        gg_add_rows(l->w, &out, ggml_add(l->c, some, project(l, EL_FFN_DOWN, gated)));
    }
    return gg_all_rows(l->w, &out);
}

gg_tensor *gg_layer(gg_work *w, const gg_layout *layout, size_t index)
{
    layer l = {w, w->c, w->m->shape, layout, index, w->m->layers[index]};
    const el_mixer mixer = l.b->mixers[index];
    gg_tensor *u = norm(&l, EL_MIXER_NORM, layout->x);
    gg_tensor *x = ggml_add(l.c, layout->x,
                            mixer == EL_ATTENTION  ? attention(&l, u)
                            : mixer == EL_DELTANET ? deltanet(&l, u)
                                                   : short_conv(&l, u));
    if (index + 1 == w->m->layer_count)
        x = ggml_get_rows(l.c, x, layout->wanted);
    return feed_forward(&l, x);
}
