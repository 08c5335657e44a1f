/* The backbones that Eligo runs. CONTRIBUTING.md says how to add one. */
#include <math.h>

#include "engine/weights/backbone.h"

/* ---- Names that several share ---- */

#define DECODER_NAMES                                                                       \
    .stems = {"language_model.",                                                            \
              "language_model.model.",                                                      \
              "model.language_model.",                                                      \
              "model.text_model.",                                                          \
              "model.",                                                                     \
              ""},                                                                          \
    .layers = {"layers", "blk"}, .embedding = {"embed_tokens.weight", "token_embd.weight"}, \
    .activation_key = "hidden_act"

#define RMS_EPSILON(folder)                        \
    {                                              \
        folder, "attention.layer_norm_rms_epsilon" \
    }

#define QKV                                                     \
    [EL_ATTN_Q] = {"self_attn.q_proj.weight", "attn_q.weight"}, \
    [EL_ATTN_K] = {"self_attn.k_proj.weight", "attn_k.weight"}, \
    [EL_ATTN_V] = {"self_attn.v_proj.weight", "attn_v.weight"}

#define LLAMA_PARTS(gguf_ffn_norm)                                           \
    QKV, [EL_ATTN_OUT] = {"self_attn.o_proj.weight", "attn_output.weight"},  \
         [EL_MIXER_NORM] = {"input_layernorm.weight", "attn_norm.weight"},   \
         [EL_FFN_NORM] = {"post_attention_layernorm.weight", gguf_ffn_norm}, \
         [EL_FFN_GATE] = {"mlp.gate_proj.weight", "ffn_gate.weight"},        \
         [EL_FFN_UP] = {"mlp.up_proj.weight", "ffn_up.weight"},              \
         [EL_FFN_DOWN] = {"mlp.down_proj.weight", "ffn_down.weight"},        \
         [EL_FINAL_NORM] = {"norm.weight", "output_norm.weight"}

#define QK_NORMS                                                          \
    [EL_ATTN_Q_NORM] = {"self_attn.q_norm.weight", "attn_q_norm.weight"}, \
    [EL_ATTN_K_NORM] = {"self_attn.k_norm.weight", "attn_k_norm.weight"}

/* ---- Llama and Qwen3 ---- */

static const el_architecture llama = {
    .name = "llama",
    .types = "llama, idefics3",
    DECODER_NAMES,
    .parts = {LLAMA_PARTS("ffn_norm.weight")},
    .in_gguf = {.interleaved_rope = true},
    .norm = EL_RMS_NORM,
    .activation = EL_SILU,
    .positions = EL_ROPE,
    .epsilon_key = RMS_EPSILON("rms_norm_eps"),
    .epsilon = 1e-6f,
    .rope_base = 1e4f,
    .rope_share = 1,
    .tower = el_idefics3_tower,
};

static const el_architecture qwen3 = {
    .name = "qwen3",
    .types = "qwen3",
    .gguf_types = "vllm-decision2",
    DECODER_NAMES,
    .parts = {LLAMA_PARTS("ffn_norm.weight"), QK_NORMS},
    .norm = EL_RMS_NORM,
    .activation = EL_SILU,
    .positions = EL_ROPE,
    .epsilon_key = RMS_EPSILON("rms_norm_eps"),
    .epsilon = 1e-6f,
    .rope_base = 1e4f,
    .rope_share = 1,
};

/* ---- Qwen3.5 ---- */

static bool read_deltanet(el_backbone *b, const el_source *s)
{
    if (!el_require_size(s, EL_KEY("linear_key_head_dim", "ssm.state_size"), EL_DELTA_DIM) ||
        !el_require_size(s, EL_KEY("linear_value_head_dim", NULL), EL_DELTA_DIM) ||
        !el_require_size(s, EL_KEY("linear_conv_kernel_dim", "ssm.conv_kernel"), EL_CONV_TAPS) ||
        !el_read_size(s, EL_KEY("linear_num_key_heads", "ssm.group_count"), 0,
                      &b->delta_key_heads) ||
        !el_read_size(s, EL_KEY("linear_num_value_heads", "ssm.time_step_rank"), 0,
                      &b->delta_value_heads))
        return false;
    return b->delta_value_heads % b->delta_key_heads == 0 ||
           el_fail(s->err, ELIGO_ERR_FORMAT,
                   "%zu DeltaNet value heads cannot be shared among %zu key heads",
                   b->delta_value_heads, b->delta_key_heads);
}

static const el_architecture qwen35 = {
    .name = "qwen3.5",
    .types = "qwen35, qwen3_5, qwen3_5_text",
    .gguf_types = "clef",
    DECODER_NAMES,
    .parts =
        {
            LLAMA_PARTS("post_attention_norm.weight"),
            QK_NORMS,
            [EL_DELTA_QKV] = {"linear_attn.in_proj_qkv.weight", "attn_qkv.weight"},
            [EL_DELTA_Z] = {"linear_attn.in_proj_z.weight", "attn_gate.weight"},
            [EL_DELTA_A] = {"linear_attn.in_proj_a.weight", "ssm_alpha.weight"},
            [EL_DELTA_B] = {"linear_attn.in_proj_b.weight", "ssm_beta.weight"},
            [EL_DELTA_OUT] = {"linear_attn.out_proj.weight", "ssm_out.weight"},
            [EL_DELTA_CONV] = {"linear_attn.conv1d.weight", "ssm_conv1d.weight"},
            [EL_DELTA_RATE] = {"linear_attn.A_log", "ssm_a"},
            [EL_DELTA_DT_BIAS] = {"linear_attn.dt_bias", "ssm_dt.bias"},
            [EL_DELTA_NORM] = {"linear_attn.norm.weight", "ssm_norm.weight"},
        },
    .in_folder = {.norms_minus_one = true, .rate_is_log = true},
    .in_gguf = {.tiled_value_heads = true},
    .norm = EL_RMS_NORM,
    .activation = EL_SILU,
    .positions = EL_MROPE,
    .output_gate = true,
    .recurrent_mixer = EL_DELTANET,
    .recurrent_layer_type = "linear_attention",
    .attention_interval = 4,
    .epsilon_key = RMS_EPSILON("rms_norm_eps"),
    .epsilon = 1e-6f,
    .rope_base = 1e4f,
    .rope_share = 0.25f,
    .read_settings = read_deltanet,
    .tower = el_qwen_tower,
};

/* ---- LFM2 ---- */

/* A folder gives a nominal width for the feed-forward, from which the real one follows. */
static bool read_lfm2(el_backbone *b, const el_source *s)
{
    float factor;
    size_t unit;
    if (!el_require_size(s, EL_KEY("conv_L_cache", "shortconv.l_cache"), EL_SHORT_TAPS))
        return false;
    if (s->checkpoint->gguf ||
        el_json_is(el_setting(s, EL_KEY("block_auto_adjust_ff_dim", NULL)), EL_JSON_FALSE))
        return true;
    if (!el_read_real(s, EL_KEY("block_ffn_dim_multiplier", NULL), 1, &factor) ||
        !el_read_size(s, EL_KEY("block_multiple_of", NULL), 256, &unit))
        return false;
    const size_t two_thirds = 2 * b->ffn_width / 3;
    b->ffn_width = el_round_up(el_max((size_t)(fminf(factor, 16) * (float)two_thirds), 1), unit);
    return true;
}

static const el_architecture lfm2 = {
    .name = "lfm2",
    .types = "lfm2, lfm2_vl, lfm2-vl",
    DECODER_NAMES,
    .parts =
        {
            [EL_MIXER_NORM] = {"operator_norm.weight", "attn_norm.weight"},
            QKV,
            [EL_ATTN_OUT] = {"self_attn.out_proj.weight", "attn_output.weight"},
            [EL_ATTN_Q_NORM] = {"self_attn.q_layernorm.weight", "attn_q_norm.weight"},
            [EL_ATTN_K_NORM] = {"self_attn.k_layernorm.weight", "attn_k_norm.weight"},
            [EL_SHORT_IN] = {"conv.in_proj.weight", "shortconv.in_proj.weight"},
            [EL_SHORT_OUT] = {"conv.out_proj.weight", "shortconv.out_proj.weight"},
            [EL_SHORT_KERNEL] = {"conv.conv.weight", "shortconv.conv.weight"},
            [EL_FFN_NORM] = {"ffn_norm.weight", "ffn_norm.weight"},
            [EL_FFN_GATE] = {"feed_forward.w1.weight", "ffn_gate.weight"},
            [EL_FFN_UP] = {"feed_forward.w3.weight", "ffn_up.weight"},
            [EL_FFN_DOWN] = {"feed_forward.w2.weight", "ffn_down.weight"},
            [EL_FINAL_NORM] = {"embedding_norm.weight", "token_embd_norm.weight"},
        },
    .norm = EL_RMS_NORM,
    .activation = EL_SILU,
    .positions = EL_ROPE,
    .recurrent_mixer = EL_SHORT_CONV,
    .recurrent_layer_type = "conv",
    .attention_interval = 1,
    .ffn_width_key = "block_ff_dim",
    .epsilon_key = RMS_EPSILON("norm_eps"),
    .epsilon = 1e-5f,
    .rope_base = 1e6f,
    .rope_share = 1,
    .read_settings = read_lfm2,
    .tower = el_lfm2_tower,
};

/* ---- BERT ---- */

static bool read_bert(el_backbone *b, const el_source *s)
{
    (void)b;
    return el_require_word(s, el_setting(s, EL_KEY("position_embedding_type", NULL)),
                           "position_embedding_type", "absolute") &&
           el_require_off(s, EL_KEY("is_decoder", NULL), "BERT as a decoder");
}

static const el_architecture bert = {
    .name = "bert",
    .types = "bert",
    .stems = {"bert.", ""},
    .layers = {"encoder.layer"},
    .embedding = {"embeddings.word_embeddings.weight"},
    .type_embedding = {"embeddings.token_type_embeddings.weight"},
    .position_embedding = {"embeddings.position_embeddings.weight"},
    .parts =
        {
            [EL_EMBEDDING_NORM] = {"embeddings.LayerNorm.weight", .bias = true},
            [EL_ATTN_Q] = {"attention.self.query.weight", .bias = true},
            [EL_ATTN_K] = {"attention.self.key.weight", .bias = true},
            [EL_ATTN_V] = {"attention.self.value.weight", .bias = true},
            [EL_ATTN_OUT] = {"attention.output.dense.weight", .bias = true},
            [EL_MIXER_NORM] = {"attention.output.LayerNorm.weight", .bias = true},
            [EL_FFN_UP] = {"intermediate.dense.weight", .bias = true},
            [EL_FFN_DOWN] = {"output.dense.weight", .bias = true},
            [EL_FFN_NORM] = {"output.LayerNorm.weight", .bias = true},
        },
    .norm = EL_LAYER_NORM,
    .post_norm = true,
    .activation = EL_GELU,
    .positions = EL_LEARNED_POSITIONS,
    .activation_key = "hidden_act",
    .epsilon_key = {"layer_norm_eps"},
    .epsilon = 1e-12f,
    .read_settings = read_bert,
};

/* ---- ModernBERT ---- */

/* Newer folders have the base under rope_parameters and a layer type. */
static bool read_rope_base(float *base, const el_source *s, const char *type, el_key older_key,
                           double fallback)
{
    el_source nested = *s;
    nested.config = el_json_get(el_json_get(s->config, "rope_parameters"), type);
    if (!nested.config)
        return el_read_real(s, older_key, fallback, base);
    return el_require_word(s, el_json_get(nested.config, "rope_type"), "rope_type", "default") &&
           el_read_real(&nested, EL_KEY("rope_theta", NULL), fallback, base);
}

/* Every few layers attend to all tokens, and the others to those nearby. */
static bool read_modernbert(el_backbone *b, const el_source *s)
{
    const el_json *types = el_setting(s, EL_KEY("layer_types", NULL));
    size_t interval, span;
    float global_base, local_base;
    if (!el_read_size(s, EL_KEY("global_attn_every_n_layers", "attention.sliding_window_pattern"),
                      3, &interval) ||
        !el_read_size(s, EL_KEY("local_attention", "attention.sliding_window"), 128, &span) ||
        !read_rope_base(&global_base, s, "full_attention",
                        EL_KEY("global_rope_theta", "rope.freq_base"), 160000) ||
        !read_rope_base(&local_base, s, "sliding_attention",
                        EL_KEY("local_rope_theta", "rope.freq_base_swa"), 10000) ||
        !el_require_word(s, el_setting(s, EL_KEY(NULL, "hidden_activation")), "hidden_activation",
                         "gelu"))
        return false;
    static const char biases[][16] = {"attention_bias", "mlp_bias", "norm_bias"};
    for (size_t i = 0; i < EL_COUNT(biases); i++)
        if (!el_require_off(s, EL_KEY(biases[i], NULL), "a bias in ModernBERT"))
            return false;
    if (span < 2)
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "a local_attention of 1 is not supported");
    for (size_t i = 0; i < b->layers.count - b->head_layers; i++) {
        const el_json *type = el_json_at(types, i);
        const bool global =
            type ? el_str_is(el_json_str(type), "full_attention") : i % interval == 0;
        if (!global && !el_require_word(s, type, "the layer type", "sliding_attention"))
            return false;
        b->layers.at[i].window = global ? 0 : span / 2;
        b->layers.at[i].rope_base = global ? global_base : local_base;
    }
    return true;
}

static const el_head_layers laya_layers = {
    .folder_layers = "head.layers",
    .count_key = {"head_layers", "decision.block_count"},
    .usual_count = 2,
    .parts =
        {
            [EL_ENTRY_TYPES] = {"type_emb.weight", "token_types.weight", .absolute = true},
            [EL_MIXER_NORM] = {"norm1.weight", "attn_norm.weight", .bias = true},
            [EL_ATTN_Q] = {"self_attn.in_proj_weight", "attn_qkv.weight", .bias = true},
            [EL_ATTN_K] = {"self_attn.in_proj_weight", "attn_qkv.weight", .bias = true},
            [EL_ATTN_V] = {"self_attn.in_proj_weight", "attn_qkv.weight", .bias = true},
            [EL_ATTN_OUT] = {"self_attn.out_proj.weight", "attn_output.weight", .bias = true},
            [EL_FFN_NORM] = {"norm2.weight", "ffn_norm.weight", .bias = true},
            [EL_FFN_UP] = {"linear1.weight", "ffn_up.weight", .bias = true},
            [EL_FFN_DOWN] = {"linear2.weight", "ffn_down.weight", .bias = true},
        },
    .activation = EL_RELU,
    .head_dim = 64,
    .widening = 4,
};

static const el_architecture modernbert = {
    .name = "modernbert",
    .types = "modernbert",
    .gguf_types = "modern-bert",
    .stems = {"encoder.", "model.", ""},
    .layers = {"layers", "blk"},
    .embedding = {"embeddings.tok_embeddings.weight", "token_embd.weight"},
    .parts =
        {
            [EL_EMBEDDING_NORM] = {"embeddings.norm.weight", "token_embd_norm.weight"},
            [EL_MIXER_NORM] = {"attn_norm.weight", "attn_norm.weight"},
            [EL_ATTN_Q] = {"attn.Wqkv.weight", "attn_qkv.weight"},
            [EL_ATTN_K] = {"attn.Wqkv.weight", "attn_qkv.weight"},
            [EL_ATTN_V] = {"attn.Wqkv.weight", "attn_qkv.weight"},
            [EL_ATTN_OUT] = {"attn.Wo.weight", "attn_output.weight"},
            [EL_FFN_NORM] = {"mlp_norm.weight", "ffn_norm.weight"},
            [EL_FFN_GATE] = {"mlp.Wi.weight", "ffn_up.weight"},
            [EL_FFN_UP] = {"mlp.Wi.weight", "ffn_up.weight"},
            [EL_FFN_DOWN] = {"mlp.Wo.weight", "ffn_down.weight"},
            [EL_FINAL_NORM] = {"final_norm.weight", "output_norm.weight"},
        },
    .norm = EL_LAYER_NORM,
    .activation = EL_GELU,
    .positions = EL_ROPE,
    .skips_first_norm = true,
    .lays_out_layers = true,
    .activation_key = "hidden_activation",
    .epsilon_key = {"norm_eps", "attention.layer_norm_epsilon"},
    .epsilon = 1e-5f,
    .rope_base = 1e4f,
    .rope_share = 1,
    .read_settings = read_modernbert,
    .head_layers = &laya_layers,
};

const el_architecture *el_architecture_at(size_t index)
{
    static const el_architecture *const all[] = {&qwen35, &qwen3, &lfm2,
                                                 &llama,  &bert,  &modernbert};
    return index < EL_COUNT(all) ? all[index] : NULL;
}
