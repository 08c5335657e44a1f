/* A layer of the backbone as a graph. The equations are with the CPU's mixers. A mixer's matmuls
 * take all rows at once, and only the mixing itself goes segment by segment. */
#include <math.h>

#include "engine/backends/ggml/layout.h"

typedef struct {
    gg_work *w;
    struct ggml_context *c;
    const el_backbone *b;
    const gg_layout *layout;
    size_t index;
    const gg_weights *weights;
    gg_tensor *in[3]; /* what the mixer takes, for all rows */
} layer;

static gg_tensor *project(const layer *l, el_part part, gg_tensor *x)
{
    return gg_project(l->w, &l->weights->parts[part], x);
}

/* Consecutive rows of a segment, on their way through a mixer. */
typedef struct {
    size_t row, count;
    gg_carried before; /* NULLs at the start of a prompt */
    gg_carried after;  /* the mixer sets it */
} piece;

static gg_tensor *rows_of(const layer *l, gg_tensor *x, int axis, const piece *s)
{
    return gg_slice(l->w, x, axis, s->row, s->count);
}

/* Gives a piece's rows. */
typedef gg_tensor *mixer_fn(const layer *l, piece *s);

/* Each piece goes on from the one before, as a segment does from its parent. */
static void mix_segment(const layer *l, gg_rows *out, mixer_fn *mixer, const el_segment *s,
                        size_t max_rows)
{
    const el_segment *first = l->layout->tree.segments;
    piece p = {0};
    if (s->parent)
        memcpy(p.after, l->layout->carried[s->parent - first], sizeof p.after);
    for (p.row = s->row; p.row < s->row + s->count; p.row += p.count) {
        p.count = el_min(max_rows, s->row + s->count - p.row);
        memcpy(p.before, p.after, sizeof p.before);
        gg_add_rows(l->w, out, mixer(l, &p));
    }
    memcpy(l->layout->carried[s - first], p.after, sizeof p.after);
}

/* Only a KV cache is ever restored in part. */
static void restore_segment(const layer *l, gg_tensor **carried, const el_segment *s)
{
    const gg_prefix *from = (const gg_prefix *)s->from;
    for (size_t i = 0; i < EL_COUNT(from->layers[0]); i++) {
        gg_tensor *saved = from->layers[l->index][i];
        carried[i] = s->count < s->from->tokens ? gg_slice(l->w, saved, 2, 0, s->count) : saved;
    }
}

static gg_tensor *mix(const layer *l, mixer_fn *mixer, size_t max_rows)
{
    const el_tree *tree = &l->layout->tree;
    gg_rows out = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const el_segment *s = &tree->segments[i];
        const gg_prefix *keep = (const gg_prefix *)s->keep;
        gg_tensor **carried = l->layout->carried[i];
        if (s->from)
            restore_segment(l, carried, s);
        else
            mix_segment(l, &out, mixer, s, max_rows);
        for (size_t j = 0; keep && j < EL_COUNT(keep->layers[0]); j++)
            if (keep->layers[l->index][j])
                gg_store(l->w, carried[j], keep->layers[l->index][j]);
    }
    return gg_all_rows(l->w, &out);
}

/* ---- Softmax attention ---- */

static gg_tensor *norm_and_rotate(const layer *l, el_part norm, gg_tensor *heads)
{
    const int dim = (int)l->b->rope_dim, half = dim / 2;
    const float base = l->weights->shape->rope_base;
    int sections[GGML_MROPE_SECTIONS] = {(half + 2) / 3, (half + 1) / 3, half / 3};
    heads = gg_norm(l->w, l->weights, norm, heads);
    if (base == 0)
        return heads;
    if (l->b->mrope)
        return ggml_rope_multi(l->c, heads, l->layout->positions, NULL, dim, sections,
                               GGML_ROPE_TYPE_IMROPE, 0, base, 1, 0, 1, 0, 0);
    return ggml_rope_ext(l->c, heads, l->layout->positions, NULL, dim,
                         l->b->storage.interleaved_rope ? GGML_ROPE_TYPE_NORMAL
                                                        : GGML_ROPE_TYPE_NEOX,
                         0, base, 1, 0, 1, 0, 0);
}

/* The carried state is the KV cache of the path so far. */
static gg_tensor *attend(const layer *l, piece *s)
{
    const gg_visibility *all = &l->layout->visible;
    const gg_visibility visible = {.last_key = rows_of(l, all->last_key, 1, s),
                                   .own_key = rows_of(l, all->own_key, 1, s),
                                   .window = l->weights->shape->window,
                                   .counting = all->counting};
    for (size_t i = 0; i < EL_COUNT(s->after); i++) {
        gg_tensor *added = rows_of(l, l->in[1 + i], 2, s);
        s->after[i] = s->before[i] ? ggml_concat(l->c, s->before[i], added, 2) : added;
    }
    return gg_attend(l->w, rows_of(l, l->in[0], 2, s), s->after[0], s->after[1], &visible);
}

static gg_tensor *attention(layer *l, gg_tensor *u)
{
    const size_t dim = l->b->head_dim, heads = l->b->heads, kv = l->b->kv_heads;
    const size_t step = l->b->architecture->output_gate ? 2 * dim : dim;
    gg_tensor *q = project(l, EL_ATTN_Q, u);
    l->in[0] = norm_and_rotate(l, EL_ATTN_Q_NORM, gg_heads(l->w, q, 0, dim, heads, step));
    l->in[1] = norm_and_rotate(l, EL_ATTN_K_NORM,
                               gg_heads(l->w, project(l, EL_ATTN_K, u), 0, dim, kv, dim));
    l->in[2] = gg_heads(l->w, project(l, EL_ATTN_V, u), 0, dim, kv, dim);
    gg_tensor *y = mix(l, attend, SIZE_MAX); /* which makes its own blocks */
    if (l->b->architecture->output_gate) {
        gg_tensor *gates =
            ggml_cont_2d(l->c, gg_heads(l->w, q, dim, dim, heads, step), y->ne[0], y->ne[1]);
        y = ggml_mul(l->c, y, ggml_sigmoid(l->c, gates));
    }
    return project(l, EL_ATTN_OUT, y);
}

/* ---- Mixers that carry a state ---- */

static gg_tensor *state_before(const layer *l, const piece *s, size_t which)
{
    int64_t ne[3];
    if (s->before[which])
        return s->before[which];
    gg_carried_shape(ne, l->b, l->index, which, 0);
    return ggml_reshape_3d(l->c, ggml_view_1d(l->c, l->w->m->zeros, ne[0] * ne[1] * ne[2], 0),
                           ne[0], ne[1], ne[2]);
}

static gg_tensor *convolve(const layer *l, piece *s, el_part taps)
{
    gg_tensor *before = state_before(l, s, 0);
    gg_tensor *inputs =
        ggml_concat(l->c, before, ggml_transpose(l->c, rows_of(l, l->in[0], 1, s)), 0);
    s->after[0] = ggml_cont(l->c, gg_slice(l->w, inputs, 0, s->count, (size_t)before->ne[0]));
    return ggml_ssm_conv(l->c, inputs, l->weights->parts[taps].weight);
}

static gg_tensor *short_conv_piece(const layer *l, piece *s)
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
                   ggml_mul(l->c, mix(l, short_conv_piece, GG_ROW_BLOCK), thirds[1]));
}

/* ggml pairs value head h with key head h % keys. For the other order, each gets its own copy. */
static gg_tensor *for_value_heads(const layer *l, gg_tensor *x)
{
    const int64_t members = (int64_t)(l->b->delta_value_heads / l->b->delta_key_heads);
    if (l->b->storage.tiled_value_heads || members == 1)
        return x;
    gg_tensor *heads = ggml_reshape_3d(l->c, x, x->ne[0], 1, x->ne[1] * x->ne[2]);
    return ggml_reshape_3d(l->c, ggml_repeat_4d(l->c, heads, x->ne[0], members, heads->ne[2], 1),
                           x->ne[0], members * x->ne[1], x->ne[2]);
}

/* A copy, since Vulkan wants the start aligned. */
static gg_tensor *gates_of(const layer *l, gg_tensor *all, const piece *s)
{
    return ggml_cont_3d(l->c, rows_of(l, all, 1, s), 1, all->ne[0], (int64_t)s->count);
}

static gg_tensor *deltanet_piece(const layer *l, piece *s)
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
#if defined(GG_COUNTS_SNAPSHOTS)
    gg_tensor *out = ggml_gated_delta_net(c, q, k, v, decay, beta, state, 1);
#else
    gg_tensor *out = ggml_gated_delta_net(c, q, k, v, decay, beta,
                                          ggml_reshape_1d(c, state, ggml_nelements(state)));
#endif
    /* The new state follows the tokens' rows. */
    s->after[1] = ggml_view_3d(c, out, DIM, DIM, (int64_t)values, DIM * sizeof(float),
                               (size_t)DIM * DIM * sizeof(float), s->count * row);
    return gg_slice(l->w, out, 1, 0, s->count);
}

static gg_tensor *deltanet(layer *l, gg_tensor *u)
{
    struct ggml_context *c = l->c;
    const size_t dim = EL_DELTA_DIM, heads = l->b->delta_value_heads;
    gg_tensor *time =
        ggml_add(c, project(l, EL_DELTA_A, u), l->weights->parts[EL_DELTA_DT_BIAS].weight);
    l->in[0] = project(l, EL_DELTA_QKV, u);
    l->in[1] = ggml_mul(c, ggml_softplus(c, time), l->weights->parts[EL_DELTA_RATE].weight);
    l->in[2] = ggml_sigmoid(c, project(l, EL_DELTA_B, u));
    gg_tensor *y = mix(l, deltanet_piece, GG_ROW_BLOCK);
    y = gg_norm(l->w, l->weights, EL_DELTA_NORM, gg_heads(l->w, y, 0, dim, heads, dim));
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
        gg_tensor *u = gg_pre_norm(l->w, l->weights, EL_FFN_NORM, some);
        gg_tensor *y = gg_feed_forward(l->w, l->weights, u);
        gg_add_rows(l->w, &out, gg_add_residual(l->w, l->weights, EL_FFN_NORM, some, y));
    }
    return gg_all_rows(l->w, &out);
}

gg_tensor *gg_layer(gg_work *w, const gg_layout *layout, size_t index)
{
    static gg_tensor *(*const mixers[EL_MIXER_COUNT])(layer *, gg_tensor *) = {
        [EL_ATTENTION] = attention, [EL_DELTANET] = deltanet, [EL_SHORT_CONV] = short_conv};
    const gg_weights *weights = &w->m->layers[index];
    layer l = {
        .w = w, .c = w->c, .b = w->m->shape, .layout = layout, .index = index, .weights = weights};
    gg_tensor *x = layout->x;
    if (el_has_part(weights->shape, EL_ENTRY_NORM))
        x = ggml_add(l.c, gg_norm(w, weights, EL_ENTRY_NORM, x),
                     ggml_get_rows(l.c, weights->parts[EL_ENTRY_TYPES].weight, layout->types));
    gg_tensor *u = gg_pre_norm(w, weights, EL_MIXER_NORM, x);
    gg_tensor *y = mixers[weights->shape->mixer](&l, u);
    x = gg_add_residual(w, weights, EL_MIXER_NORM, x, y);
    if (index + 1 == w->m->layer_count)
        x = ggml_get_rows(l.c, x, layout->wanted);
    return feed_forward(&l, x);
}
