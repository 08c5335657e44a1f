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
    bool is_last;
    const gg_weights *weights;
    gg_tensor *in[3]; /* what the mixer takes, for all rows */
} layer;

static gg_tensor *project(const layer *l, el_part part, gg_tensor *x)
{
    return gg_project(l->w, &l->weights->parts[part], x);
}

/* After the last layer's mixing, a row that is not wanted affects none that is. */
static gg_tensor *wanted_rows_if_last(const layer *l, gg_tensor *x)
{
    return l->is_last ? ggml_get_rows(l->c, x, l->layout->wanted) : x;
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

/* Gives a piece's rows, or NULL if it only carries something on. */
typedef gg_tensor *mixer_fn(const layer *l, piece *s);

/* Each piece goes on from the one before, as a segment does from its parent. */
static void mix_segment(const layer *l, gg_rows *out, mixer_fn *mixer, const el_segment *s,
                        size_t max_rows)
{
    const el_segment *first = l->layout->tree.segments;
    piece p = {0};
    if (s->parent)
        memcpy(p.after, l->layout->segments[s->parent - first].carried, sizeof p.after);
    for (p.row = s->row; p.row < s->row + s->count; p.row += p.count) {
        p.count = el_min(max_rows, s->row + s->count - p.row);
        memcpy(p.before, p.after, sizeof p.before);
        gg_tensor *rows = mixer(l, &p);
        if (rows)
            gg_add_rows(l->w, out, rows);
    }
    memcpy(l->layout->segments[s - first].carried, p.after, sizeof p.after);
}

/* Only a KV cache is ever restored in part. */
static void restore_segment(const layer *l, gg_segment *own, const el_segment *s)
{
    for (size_t i = 0; i < EL_COUNT(own->carried); i++) {
        gg_tensor *saved = own->prefix->layers[l->index][i];
        own->carried[i] =
            s->count < s->from->tokens ? gg_slice(l->w, saved, 2, 0, s->count) : saved;
    }
}

static gg_tensor *mix(const layer *l, mixer_fn *mixer, size_t max_rows)
{
    const el_tree *tree = &l->layout->tree;
    gg_rows out = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const el_segment *s = &tree->segments[i];
        gg_segment *own = &l->layout->segments[i];
        if (s->from)
            restore_segment(l, own, s);
        else
            mix_segment(l, &out, mixer, s, max_rows);
        for (size_t j = 0; s->keep && j < EL_COUNT(own->carried); j++)
            if (own->prefix->layers[l->index][j])
                gg_store(l->w, own->carried[j], own->prefix->layers[l->index][j]);
    }
    return gg_all_rows(l->w, &out);
}

/* ---- Softmax attention ---- */

static gg_tensor *norm_and_rotate(const layer *l, el_part norm, gg_tensor *heads,
                                  const gg_places *places)
{
    const int dim = (int)l->b->rope_dim, half = dim / 2;
    const float base = l->weights->shape->rope_base;
    int sections[GGML_MROPE_SECTIONS] = {(half + 2) / 3, (half + 1) / 3, half / 3};
    heads = gg_norm(l->w, l->weights, norm, heads);
    if (base == 0)
        return heads;
    if (l->b->mrope)
        return ggml_rope_multi(l->c, heads, places->positions, NULL, dim, sections,
                               GGML_ROPE_TYPE_IMROPE, 0, base, 1, 0, 1, 0, 0);
    return ggml_rope_ext(l->c, heads, places->positions, NULL, dim,
                         l->b->storage.interleaved_rope ? GGML_ROPE_TYPE_NORMAL
                                                        : GGML_ROPE_TYPE_NEOX,
                         0, base, 1, 0, 1, 0, 0);
}

/* The carried state is the KV cache of the path so far. */
static gg_tensor *extend_kv_cache(const layer *l, piece *s)
{
    for (size_t i = 0; i < EL_COUNT(s->after); i++) {
        gg_tensor *added = rows_of(l, l->in[i], 2, s);
        s->after[i] = s->before[i] ? ggml_concat(l->c, s->before[i], added, 2) : added;
    }
    return NULL;
}

/* The queries are those of each segment's rows or, in the last layer, of the rows that it wants. */
static gg_tensor *attend(const layer *l, gg_tensor *queries, const gg_places *places)
{
    const el_tree *tree = &l->layout->tree;
    gg_rows out = {0};
    piece own = {0};
    for (size_t i = 0; i < tree->count; i++, own.row += own.count) {
        const el_segment *s = &tree->segments[i];
        gg_tensor **kv = l->layout->segments[i].carried;
        own.count = l->is_last ? s->span->want : s->count;
        if (s->from || !own.count) {
            own.count = 0;
            continue;
        }
        const gg_visibility visible = {.last_key = rows_of(l, places->visible.last_key, 1, &own),
                                       .own_key = rows_of(l, places->visible.own_key, 1, &own),
                                       .window = l->weights->shape->window,
                                       .counting = places->visible.counting};
        gg_add_rows(l->w, &out,
                    gg_attend(l->w, rows_of(l, queries, 2, &own), kv[0], kv[1], &visible));
    }
    return gg_all_rows(l->w, &out);
}

/* Queries, keys or values. Right after a fork, the shared rows may have them already. */
static gg_tensor *project_once(const layer *l, el_part part, gg_tensor *u)
{
    const gg_layout *shared = l->index == l->w->m->shared_layers ? l->layout->shared : NULL;
    gg_tensor *ready = shared ? shared->projected[part - EL_ATTN_Q] : NULL;
    return ready ? ggml_get_rows(l->c, ready, l->layout->sources) : project(l, part, u);
}

void gg_project_for_fork(gg_work *w, const gg_layout *layout, gg_tensor *x)
{
    const gg_weights *weights = &w->m->layers[w->m->shared_layers];
    gg_tensor *u = gg_pre_norm(w, weights, EL_MIXER_NORM, x);
    for (size_t i = 0; i < EL_COUNT(layout->projected); i++)
        if (layout->projected[i])
            gg_store(w, gg_project(w, &weights->parts[EL_ATTN_Q + i], u), layout->projected[i]);
}

static gg_tensor *attention(layer *l, gg_tensor *u)
{
    const size_t dim = l->b->head_dim, heads = l->b->heads, kv = l->b->kv_heads;
    const size_t step = l->b->architecture->output_gate ? 2 * dim : dim;
    const gg_places *all = &l->layout->places;
    const gg_places *asking = l->is_last ? &l->layout->wanted_places : all;
    gg_tensor *keys = gg_heads(l->w, project_once(l, EL_ATTN_K, u), 0, dim, kv, dim);
    l->in[0] = norm_and_rotate(l, EL_ATTN_K_NORM, keys, all);
    l->in[1] = gg_heads(l->w, project_once(l, EL_ATTN_V, u), 0, dim, kv, dim);
    mix(l, extend_kv_cache, SIZE_MAX);
    gg_tensor *q = project_once(l, EL_ATTN_Q, wanted_rows_if_last(l, u));
    gg_tensor *queries = gg_heads(l->w, q, 0, dim, heads, step);
    gg_tensor *y = attend(l, norm_and_rotate(l, EL_ATTN_Q_NORM, queries, asking), asking);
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
    gg_tensor *y = ggml_mul(l->c, mix(l, short_conv_piece, GG_ROW_BLOCK), thirds[1]);
    return project(l, EL_SHORT_OUT, wanted_rows_if_last(l, y));
}

/* ggml pairs value head h with key head h % keys. A model may have the heads of each key together
 * instead. Copying the keys would serve too, but CUDA's chunked kernel takes only 16 of them. So
 * [size, value heads, rows] is reordered for ggml, or `back` from its order. */
static gg_tensor *reorder_heads(const layer *l, gg_tensor *x, bool back)
{
    const int64_t keys = (int64_t)l->b->delta_key_heads, members = x->ne[1] / keys;
    const int64_t inner = back ? keys : members, outer = back ? members : keys;
    if (l->b->storage.tiled_value_heads || members == 1)
        return x;
    gg_tensor *grid = ggml_view_4d(l->c, x, x->ne[0], inner, outer, x->ne[2], x->nb[1],
                                   (size_t)inner * x->nb[1], x->nb[2], 0);
    return ggml_cont_3d(l->c, ggml_permute(l->c, grid, 0, 2, 1, 3), x->ne[0], x->ne[1], x->ne[2]);
}

/* From [value heads, rows] to [1, value heads, rows], in ggml's order. */
static gg_tensor *as_gates(const layer *l, gg_tensor *x)
{
    return reorder_heads(l, ggml_reshape_3d(l->c, x, 1, x->ne[0], x->ne[1]), false);
}

/* A copy, since Vulkan wants the start aligned. */
static gg_tensor *gates_of(const layer *l, gg_tensor *all, const piece *s)
{
    gg_tensor *own = rows_of(l, all, 2, s);
    return own == all ? all : ggml_cont(l->c, own);
}

static gg_tensor *deltanet_piece(const layer *l, piece *s)
{
    enum { DIM = EL_DELTA_DIM };
    struct ggml_context *c = l->c;
    const size_t keys = l->b->delta_key_heads, values = l->b->delta_value_heads;
    const size_t row = values * DIM * sizeof(float);
    gg_tensor *qkv = ggml_silu(c, convolve(l, s, EL_DELTA_CONV));
    gg_tensor *qk = ggml_rms_norm(c, gg_heads(l->w, qkv, 0, DIM, 2 * keys, DIM), 1e-6f / DIM);
    qk = ggml_scale(c, qk, 1 / sqrtf(DIM));
    gg_tensor *q = gg_slice(l->w, qk, 1, 0, keys), *k = gg_slice(l->w, qk, 1, keys, keys);
    gg_tensor *v = reorder_heads(l, gg_heads(l->w, qkv, 2 * keys * DIM, DIM, values, DIM), false);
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
    gg_tensor *decay = ggml_mul(c, ggml_softplus(c, time), l->weights->parts[EL_DELTA_RATE].weight);
    l->in[1] = as_gates(l, decay);
    l->in[2] = as_gates(l, ggml_sigmoid(c, project(l, EL_DELTA_B, u)));
    gg_tensor *y = wanted_rows_if_last(l, mix(l, deltanet_piece, GG_ROW_BLOCK));
    y = reorder_heads(l, gg_heads(l->w, y, 0, dim, heads, dim), true);
    y = gg_norm(l->w, l->weights, EL_DELTA_NORM, y);
    gg_tensor *z = project(l, EL_DELTA_Z, wanted_rows_if_last(l, u));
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

gg_tensor *gg_layer(gg_work *w, const gg_layout *layout, size_t index, gg_tensor *x)
{
    static gg_tensor *(*const mixers[EL_MIXER_COUNT])(layer *, gg_tensor *) = {
        [EL_ATTENTION] = attention, [EL_DELTANET] = deltanet, [EL_SHORT_CONV] = short_conv};
    const gg_weights *weights = &w->m->layers[index];
    layer l = {.w = w,
               .c = w->c,
               .b = w->m->shape,
               .layout = layout,
               .index = index,
               .is_last = index + 1 == w->m->layer_count,
               .weights = weights};
    if (el_has_part(weights->shape, EL_ENTRY_NORM))
        x = ggml_add(l.c, gg_norm(w, weights, EL_ENTRY_NORM, x),
                     ggml_get_rows(l.c, weights->parts[EL_ENTRY_TYPES].weight, layout->types));
    gg_tensor *u = gg_pre_norm(w, weights, EL_MIXER_NORM, x);
    gg_tensor *y = mixers[weights->shape->mixer](&l, u);
    return feed_forward(&l,
                        gg_add_residual(w, weights, EL_MIXER_NORM, wanted_rows_if_last(&l, x), y));
}
