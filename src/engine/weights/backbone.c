/* A backbone's tensors. */
#include "engine/weights/backbone.h"

#include <math.h>
#include <stdio.h>

#include "engine/kernels/kernels.h"

static const struct {
    char folder[40], gguf[32];
    char lfm2[32]; /* in its folders, if it is another */
} part_names[EL_PART_COUNT] = {
    [EL_MIXER_NORM] = {"input_layernorm.weight", "attn_norm.weight", "operator_norm.weight"},
    [EL_FFN_NORM] = {"post_attention_layernorm.weight", "ffn_norm.weight", "ffn_norm.weight"},
    [EL_FFN_GATE] = {"mlp.gate_proj.weight", "ffn_gate.weight", "feed_forward.w1.weight"},
    [EL_FFN_UP] = {"mlp.up_proj.weight", "ffn_up.weight", "feed_forward.w3.weight"},
    [EL_FFN_DOWN] = {"mlp.down_proj.weight", "ffn_down.weight", "feed_forward.w2.weight"},
    [EL_ATTN_Q] = {"self_attn.q_proj.weight", "attn_q.weight"},
    [EL_ATTN_K] = {"self_attn.k_proj.weight", "attn_k.weight"},
    [EL_ATTN_V] = {"self_attn.v_proj.weight", "attn_v.weight"},
    [EL_ATTN_OUT] = {"self_attn.o_proj.weight", "attn_output.weight", "self_attn.out_proj.weight"},
    [EL_ATTN_Q_NORM] = {"self_attn.q_norm.weight", "attn_q_norm.weight",
                        "self_attn.q_layernorm.weight"},
    [EL_ATTN_K_NORM] = {"self_attn.k_norm.weight", "attn_k_norm.weight",
                        "self_attn.k_layernorm.weight"},
    [EL_DELTA_QKV] = {"linear_attn.in_proj_qkv.weight", "attn_qkv.weight"},
    [EL_DELTA_Z] = {"linear_attn.in_proj_z.weight", "attn_gate.weight"},
    [EL_DELTA_A] = {"linear_attn.in_proj_a.weight", "ssm_alpha.weight"},
    [EL_DELTA_B] = {"linear_attn.in_proj_b.weight", "ssm_beta.weight"},
    [EL_DELTA_OUT] = {"linear_attn.out_proj.weight", "ssm_out.weight"},
    [EL_DELTA_CONV] = {"linear_attn.conv1d.weight", "ssm_conv1d.weight"},
    [EL_DELTA_RATE] = {"linear_attn.A_log", "ssm_a"},
    [EL_DELTA_DT_BIAS] = {"linear_attn.dt_bias", "ssm_dt.bias"},
    [EL_DELTA_NORM] = {"linear_attn.norm.weight", "ssm_norm.weight"},
    [EL_SHORT_IN] = {"conv.in_proj.weight", "shortconv.in_proj.weight"},
    [EL_SHORT_OUT] = {"conv.out_proj.weight", "shortconv.out_proj.weight"},
    [EL_SHORT_KERNEL] = {"conv.conv.weight", "shortconv.conv.weight"},
};

static const char *name_of(const el_backbone *b, bool gguf, el_part part)
{
    if (!gguf)
        return b->is_lfm2 && *part_names[part].lfm2 ? part_names[part].lfm2
                                                    : part_names[part].folder;
    return b->gated_attention && part == EL_FFN_NORM ? "post_attention_norm.weight"
                                                     : part_names[part].gguf;
}

static const char *final_norm_name(const el_backbone *b, bool gguf)
{
    if (b->is_lfm2)
        return gguf ? "token_embd_norm" : "embedding_norm";
    return gguf ? "output_norm" : "norm";
}

static el_weight matrix(size_t rows, size_t columns)
{
    return (el_weight){NULL, rows, columns, true};
}

static el_weight vector(size_t size)
{
    return (el_weight){NULL, 1, size, false};
}

static void set_shapes(el_weight w[EL_PART_COUNT], const el_backbone *b, el_mixer mixer)
{
    w[EL_MIXER_NORM] = w[EL_FFN_NORM] = vector(b->width);
    w[EL_FFN_GATE] = w[EL_FFN_UP] = matrix(b->ffn_width, b->width);
    w[EL_FFN_DOWN] = matrix(b->width, b->ffn_width);
    if (mixer == EL_SHORT_CONV) {
        w[EL_SHORT_IN] = matrix(3 * b->width, b->width);
        w[EL_SHORT_OUT] = matrix(b->width, b->width);
        w[EL_SHORT_KERNEL] = (el_weight){NULL, b->width, EL_SHORT_TAPS, false};
        return;
    }
    if (mixer == EL_DELTANET) {
        const size_t values = b->delta_value_heads * EL_DELTA_DIM;
        const size_t channels = 2 * b->delta_key_heads * EL_DELTA_DIM + values;
        w[EL_DELTA_QKV] = matrix(channels, b->width);
        w[EL_DELTA_Z] = matrix(values, b->width);
        w[EL_DELTA_A] = w[EL_DELTA_B] = matrix(b->delta_value_heads, b->width);
        w[EL_DELTA_OUT] = matrix(b->width, values);
        w[EL_DELTA_CONV] = (el_weight){NULL, channels, EL_CONV_TAPS, false};
        w[EL_DELTA_RATE] = w[EL_DELTA_DT_BIAS] = vector(b->delta_value_heads);
        w[EL_DELTA_NORM] = vector(EL_DELTA_DIM);
        return;
    }
    w[EL_ATTN_Q] = matrix((b->gated_attention ? 2 : 1) * b->heads * b->head_dim, b->width);
    w[EL_ATTN_K] = w[EL_ATTN_V] = matrix(b->kv_heads * b->head_dim, b->width);
    w[EL_ATTN_OUT] = matrix(b->width, b->heads * b->head_dim);
    if (b->qk_norm)
        w[EL_ATTN_Q_NORM] = w[EL_ATTN_K_NORM] = vector(b->head_dim);
}

/* GGUF may stack matrices that take the same input in one tensor. */
static bool bind_stacks(el_weight weights[EL_PART_COUNT], const el_checkpoint *checkpoint,
                        const char *prefix, el_error *err)
{
    static const struct {
        char name[24];
        el_part parts[4]; /* from the top, up to EL_PART_COUNT */
    } stacks[] = {{"attn_qkv_gate.weight", {EL_DELTA_QKV, EL_DELTA_Z, EL_PART_COUNT}},
                  {"ssm_beta_alpha.weight", {EL_DELTA_B, EL_DELTA_A, EL_PART_COUNT}},
                  {"attn_qkv.weight", {EL_ATTN_Q, EL_ATTN_K, EL_ATTN_V, EL_PART_COUNT}}};
    for (size_t i = 0; i < EL_COUNT(stacks); i++) {
        const el_part *parts = stacks[i].parts;
        char name[128];
        snprintf(name, sizeof name, "%s%.24s", prefix, stacks[i].name);
        const el_tensor *tensor = el_find_tensor(checkpoint, name);
        size_t rows = 0;
        if (!tensor || !weights[*parts].rows)
            continue;
        for (const el_part *part = parts; *part != EL_PART_COUNT; part++) {
            weights[*part].tensor = tensor;
            weights[*part].first_row = rows;
            rows += weights[*part].rows;
        }
        if (!el_require_tensor(&tensor, checkpoint, name, rows, weights[*parts].columns, err))
            return false;
    }
    return true;
}

static bool bind_layer(el_backbone *b, const el_checkpoint *checkpoint, const char *stem,
                       size_t layer, el_error *err)
{
    el_weight *weights = b->layers[layer];
    char prefix[64], name[128];
    snprintf(prefix, sizeof prefix, "%.24s%s.%zu.", stem, checkpoint->gguf ? "blk" : "layers",
             layer);
    set_shapes(weights, b, b->mixers[layer]);
    if (!bind_stacks(weights, checkpoint, prefix, err))
        return false;
    for (el_part part = 0; part < EL_PART_COUNT; part++) {
        el_weight *w = &weights[part];
        snprintf(name, sizeof name, "%s%.40s", prefix, name_of(b, checkpoint->gguf, part));
        if (w->rows && !w->tensor &&
            !el_require_tensor(&w->tensor, checkpoint, name, w->rows, w->columns, err))
            return false;
    }
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const el_tensor *tensor = &checkpoint->tensors[i];
        bool expected = !el_str_starts(tensor->name, prefix) ||
                        el_str_ends(tensor->name, "rotary_emb.inv_freq");
        for (el_part part = 0; part < EL_PART_COUNT && !expected; part++)
            expected = weights[part].tensor == tensor;
        if (!expected)
            return el_refuse_tensor(tensor, err);
    }
    return true;
}

/* What the tensors' names start with. It depends on the class that saved the folder. */
static const char *find_stem(const el_checkpoint *checkpoint)
{
    static const char stems[][24] = {"language_model.", "model.language_model.", "model."};
    for (size_t i = 0; i < EL_COUNT(stems); i++) {
        char name[128];
        snprintf(name, sizeof name, "%sembed_tokens.weight", stems[i]);
        if (el_find_tensor(checkpoint, name))
            return stems[i];
    }
    return "";
}

bool el_backbone_bind(el_backbone *b, const el_checkpoint *checkpoint, el_error *err)
{
    const bool gguf = checkpoint->gguf;
    const char *stem = gguf ? "" : find_stem(checkpoint);
    char name[128];
    const el_tensor *tensor = el_find_tensor(checkpoint, "rope_freqs.weight");
    if (tensor)
        return el_refuse_tensor(tensor, err);

    snprintf(name, sizeof name, "%s%s.weight", stem, gguf ? "token_embd" : "embed_tokens");
    tensor = el_find_tensor(checkpoint, name);
    b->vocabulary = tensor && tensor->shape[0] <= INT32_MAX ? el_max(tensor->shape[0], 1) : 1;
    if (!el_require_tensor(&b->embedding, checkpoint, name, b->vocabulary, b->width, err))
        return false;
    snprintf(name, sizeof name, "%s%s.weight", stem, final_norm_name(b, gguf));
    if (!el_require_tensor(&b->final_norm, checkpoint, name, 1, b->width, err))
        return false;

    b->layers = el_new(b->layer_count, sizeof *b->layers);
    if (!b->layers)
        return el_fail_memory(err);
    for (size_t layer = 0; layer < b->layer_count; layer++)
        if (!bind_layer(b, checkpoint, stem, layer, err))
            return false;
    return el_backbone_bind_adapter(b, checkpoint, err);
}

bool el_backbone_read_floats(float *out, const el_backbone *b, size_t layer, el_part part,
                             el_error *err)
{
    const el_weight w = part == EL_PART_COUNT ? (el_weight){b->final_norm, 1, b->width, false}
                                              : b->layers[layer][part];
    const size_t count = w.rows * w.columns;
    if (!el_read_row(out, w.tensor, 0, count, err))
        return false;
    const bool norm = part < EL_DELTA_QKV || part == EL_PART_COUNT;
    for (size_t i = 0; i < count; i++) {
        if (norm && b->norms_less_one)
            out[i] += 1;
        if (part == EL_DELTA_RATE && b->rate_is_log)
            out[i] = -expf(out[i]);
    }
    return true;
}

void el_backbone_free(el_backbone *backbone)
{
    free(backbone->layers);
    backbone->layers = NULL;
}
