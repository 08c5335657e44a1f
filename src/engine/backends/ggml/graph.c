#include "engine/backends/ggml/graph.h"

#include <math.h>

static gg_tensor *sum_in_floats(gg_tensor *node)
{
#if defined(GG_SETS_ACCUMULATOR)
    ggml_prec_set_acc(node, GGML_PREC_F32);
#else
    if (node->op == GGML_OP_MUL_MAT)
        ggml_mul_mat_set_prec(node, GGML_PREC_F32);
    else
        ggml_flash_attn_ext_set_prec(node, GGML_PREC_F32);
#endif
    return node;
}

static gg_tensor *matmul(const gg_work *w, gg_tensor *weight, gg_tensor *x)
{
    if (!w->m->exact)
        return ggml_mul_mat(w->c, weight, x);
    /* With 16-bit weights, ggml would round x to their type. */
    if (weight->type == GGML_TYPE_F16 || weight->type == GGML_TYPE_BF16)
        weight = ggml_cast(w->c, weight, GGML_TYPE_F32);
    return sum_in_floats(ggml_mul_mat(w->c, weight, x));
}

gg_tensor *gg_project(gg_work *w, const gg_part *part, gg_tensor *x)
{
    gg_tensor *y = matmul(w, part->weight, x);
    w->multiply_adds += (uint64_t)(ggml_nelements(part->weight) * x->ne[1]);
    if (part->lora_b)
        y = ggml_add(w->c, y,
                     ggml_scale(w->c, matmul(w, part->lora_b, matmul(w, part->lora_a, x)),
                                w->m->shape->adapter_scale));
    return part->bias ? ggml_add(w->c, y, part->bias) : y;
}

gg_tensor *gg_norm(gg_work *w, const gg_weights *layer, el_part norm, gg_tensor *x)
{
    const el_weight *shape = &layer->shape->parts[norm];
    const gg_part *part = &layer->parts[norm];
    if (!part->weight)
        return x;
    x = (shape->norm == EL_RMS_NORM ? ggml_rms_norm : ggml_norm)(w->c, x, shape->epsilon);
    x = ggml_mul(w->c, x, part->weight);
    return part->bias ? ggml_add(w->c, x, part->bias) : x;
}

gg_tensor *gg_pre_norm(gg_work *w, const gg_weights *layer, el_part norm, gg_tensor *x)
{
    return layer->shape->post_norm ? x : gg_norm(w, layer, norm, x);
}

gg_tensor *gg_add_residual(gg_work *w, const gg_weights *layer, el_part norm, gg_tensor *x,
                           gg_tensor *y)
{
    x = ggml_add(w->c, x, y);
    return layer->shape->post_norm ? gg_norm(w, layer, norm, x) : x;
}

gg_tensor *gg_feed_forward(gg_work *w, const gg_weights *layer, gg_tensor *u)
{
    static const struct {
        gg_tensor *(*plain)(struct ggml_context *c, gg_tensor *up);
        gg_tensor *(*gated)(struct ggml_context *c, gg_tensor *gate, gg_tensor *up);
    } activations[EL_ACTIVATION_COUNT] = {[EL_SILU] = {ggml_silu, ggml_swiglu_split},
                                          [EL_GELU] = {ggml_gelu_erf, ggml_geglu_erf_split},
                                          [EL_GELU_TANH] = {ggml_gelu, ggml_geglu_split},
                                          [EL_RELU] = {ggml_relu, ggml_reglu_split}};
    const el_activation activation = layer->shape->activation;
    const gg_part *gate = &layer->parts[EL_FFN_GATE];
    gg_tensor *y = gg_project(w, &layer->parts[EL_FFN_UP], u);
    y = gate->weight ? activations[activation].gated(w->c, gg_project(w, gate, u), y)
                     : activations[activation].plain(w->c, y);
    return gg_project(w, &layer->parts[EL_FFN_DOWN], y);
}

gg_tensor *gg_slice(gg_work *w, gg_tensor *x, int axis, size_t first, size_t count)
{
    int64_t ne[] = {x->ne[0], x->ne[1], x->ne[2]};
    if (ne[axis] == (int64_t)count)
        return x;
    ne[axis] = (int64_t)count;
    const size_t offset = first * x->nb[axis];
    return ne[2] == 1 ? ggml_view_2d(w->c, x, ne[0], ne[1], x->nb[1], offset)
                      : ggml_view_3d(w->c, x, ne[0], ne[1], ne[2], x->nb[1], x->nb[2], offset);
}

gg_tensor *gg_heads(gg_work *w, gg_tensor *x, size_t first, size_t dim, size_t heads, size_t step)
{
    return ggml_view_3d(w->c, x, (int64_t)dim, (int64_t)heads, x->ne[1], step * sizeof(float),
                        x->nb[1], first * sizeof(float));
}

void gg_add_rows(gg_work *w, gg_rows *rows, gg_tensor *x)
{
    gg_tensor **pile = rows->piles;
    for (; *pile; pile++) {
        x = ggml_concat(w->c, *pile, x, 1);
        *pile = NULL;
    }
    *pile = x;
    ggml_build_forward_expand(w->graph, x); /* now, so that the next run can have its scratch */
}

gg_tensor *gg_all_rows(gg_work *w, const gg_rows *rows)
{
    gg_tensor *all = NULL;
    for (size_t i = 0; i < EL_COUNT(rows->piles); i++)
        if (rows->piles[i])
            all = all ? ggml_concat(w->c, rows->piles[i], all, 1) : rows->piles[i];
    return all;
}

/* ---- Attention ---- */

static gg_tensor *by_heads(const gg_work *w, gg_tensor *x)
{
    return ggml_permute(w->c, x, 0, 2, 1, 3);
}

/* The attention mask of `count` queries from `first` on: 0 for a visible key, and for the others a
 * number that becomes minus infinity in 16 bits. */
static gg_tensor *mask_of(gg_work *w, const gg_visibility *visible, size_t first, size_t count,
                          int64_t keys)
{
    struct ggml_context *c = w->c;
    gg_tensor *numbers = ggml_repeat_4d(c, gg_slice(w, visible->counting, 0, 0, (size_t)keys), keys,
                                        (int64_t)count, 1, 1);
    gg_tensor *beyond =
        ggml_relu(c, ggml_sub(c, numbers, gg_slice(w, visible->last_key, 1, first, count)));
    if (visible->window) {
        gg_tensor *distance = ggml_sub(c, numbers, gg_slice(w, visible->own_key, 1, first, count));
        for (int sign = -1; sign <= 1; sign += 2)
            beyond = ggml_add(
                c, beyond,
                ggml_relu(c, ggml_scale_bias(c, distance, (float)sign, -(float)visible->window)));
    }
    return ggml_scale(c, beyond, -1e30f);
}

gg_tensor *gg_attend(gg_work *w, gg_tensor *q, gg_tensor *k, gg_tensor *v,
                     const gg_visibility *visible)
{
    struct ggml_context *c = w->c;
    const float scale = 1 / sqrtf((float)q->ne[0]);
    const size_t queries = (size_t)q->ne[2];
    const int padding = visible && !w->m->exact ? (int)(-k->ne[2] & (GG_KEY_BLOCK - 1)) : 0;
    k = padding ? ggml_pad(c, k, 0, 0, padding, 0) : k;
    v = padding ? ggml_pad(c, v, 0, 0, padding, 0) : v;
    gg_tensor *half_k = by_heads(w, ggml_cast(c, k, GGML_TYPE_F16)),
              *half_v = by_heads(w, ggml_cast(c, v, GGML_TYPE_F16));
    gg_tensor *transposed_v = ggml_cont(c, ggml_permute(c, v, 1, 2, 0, 3));
    gg_rows out = {0};
    for (size_t first = 0; first < queries; first += GG_ROW_BLOCK) {
        const size_t count = el_min(GG_ROW_BLOCK, queries - first);
        gg_tensor *some = by_heads(w, gg_slice(w, q, 2, first, count));
        gg_tensor *mask = visible ? mask_of(w, visible, first, count, k->ne[2]) : NULL;
        gg_tensor *y = sum_in_floats(ggml_flash_attn_ext(
            c, some, half_k, half_v, mask ? ggml_cast(c, mask, GGML_TYPE_F16) : NULL, scale, 0, 0));
        if (w->m->exact || !ggml_backend_dev_supports_op(w->m->device.handle, y)) {
            gg_tensor *scores = sum_in_floats(ggml_mul_mat(c, by_heads(w, k), some));
            y = ggml_mul_mat(c, transposed_v, ggml_soft_max_ext(c, scores, mask, scale, 0));
            y = ggml_cont(c, by_heads(w, sum_in_floats(y)));
        }
        gg_add_rows(w, &out, ggml_reshape_2d(c, y, q->ne[0] * q->ne[1], (int64_t)count));
    }
    return gg_all_rows(w, &out);
}
