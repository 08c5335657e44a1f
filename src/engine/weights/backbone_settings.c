/* A backbone's sizes and switches, from config.json or GGUF metadata. */
#include <math.h>
#include <stdio.h>

#include "engine/kernels/kernels.h"
#include "engine/weights/backbone.h"
#include "engine/weights/settings.h"

static bool read_architecture(el_backbone *b, const el_source *s)
{
    const bool gguf = s->checkpoint->gguf;
    const char *field = gguf ? "general.architecture" : "model_type";
    const el_str name = el_json_str(el_json_get(s->checkpoint->settings, field));
    if (el_str_is(name, "qwen35") || el_str_is(name, "qwen3_5") ||
        el_str_is(name, "qwen3_5_text") || (gguf && el_str_is(name, "clef"))) {
        b->architecture = "qwen3.5";
        b->gated_attention = b->qk_norm = true;
        b->norms_less_one = b->rate_is_log = !gguf;
        b->tiled_value_heads = gguf;
    } else if (el_str_is(name, "qwen3") || (gguf && el_str_is(name, "vllm-decision2"))) {
        b->architecture = "qwen3";
        b->qk_norm = true;
    } else if (el_str_is(name, "lfm2") || el_str_is(name, "lfm2_vl") ||
               el_str_is(name, "lfm2-vl")) {
        b->architecture = "lfm2";
        b->is_lfm2 = b->qk_norm = true;
    } else if (el_str_is(name, "llama")) {
        b->architecture = "llama";
        b->interleaved_rope = gguf;
    } else if (el_str_is(name, "clip")) {
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "this is a vision projector (mmproj); name the model's own GGUF file");
    } else {
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "the architecture \"%.*s\" (%s) is not supported, only Qwen3.5, Qwen3, "
                       "LFM2 and Llama as in SmolLM2",
                       EL_SHOW(name), field);
    }
    return true;
}

static bool refuse_variants(const el_source *s)
{
    const el_json *top = s->checkpoint->settings;
    const el_json *scaling = el_setting(s, EL_KEY("rope_scaling", NULL));
    if (el_json_get(top, "quantization") || el_json_truthy(el_json_get(top, "quantization_config")))
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "%s weights are not supported; use the model's GGUF file or its original "
                       "safetensors folder",
                       el_json_get(top, "quantization") ? "MLX-quantised"
                                                        : "quantised (quantization_config)");
    return el_require_word(s, el_setting(s, EL_KEY("hidden_act", NULL)), "hidden_act", "silu") &&
           el_require_word(s, el_setting(s, EL_KEY("rope_type", NULL)), "rope_type", "default") &&
           el_require_word(s, el_json_get(scaling, "rope_type"), "rope_scaling", "default") &&
           el_require_word(s, el_json_get(scaling, "type"), "rope_scaling", "default") &&
           el_require_word(s, el_setting(s, EL_KEY(NULL, "rope.scaling.type")), "rope scaling",
                           "none") &&
           el_require_off(s, EL_KEY("use_sliding_window", "attention.sliding_window"),
                          "sliding-window attention") &&
           el_require_off(s, EL_KEY("num_experts", "expert_count"), "a mixture of experts");
}

/* Whether the rotated pairs take turns among time, height and width. */
static bool mrope(const el_backbone *b, const el_source *s)
{
    const el_json *sections = el_setting(s, EL_KEY("mrope_section", "rope.dimension_sections"));
    bool even = b->gated_attention;
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t pairs;
        even &= el_json_unsigned(el_json_at(sections, axis), &pairs) &&
                pairs == (b->rope_dim / 2 + 2 - axis) / 3;
    }
    return even;
}

/* LFM2's GGUF files list them by layer, with 0 for a convolution. Those that differ from the
 * largest are refused with their tensors. */
static bool read_kv_heads(el_backbone *b, const el_source *s)
{
    const el_key key = {"num_key_value_heads", "attention.head_count_kv"};
    const el_json *list = el_setting(s, key);
    uint64_t heads;
    for (size_t i = 0; el_json_unsigned(el_json_at(list, i), &heads); i++)
        b->kv_heads = el_max(b->kv_heads, heads <= b->heads ? heads : 0);
    return b->kv_heads || el_read_size(s, key, b->heads, &b->kv_heads);
}

static bool read_attention(el_backbone *b, const el_source *s)
{
    float share;
    if (!el_read_size(s, EL_KEY("num_attention_heads", "attention.head_count"), 0, &b->heads) ||
        !read_kv_heads(b, s) ||
        !el_read_size(s, EL_KEY("head_dim", "attention.key_length"), b->width / b->heads,
                      &b->head_dim) ||
        !el_read_real(s, EL_KEY("rope_theta", "rope.freq_base"), b->is_lfm2 ? 1e6 : 1e4,
                      &b->rope_base) ||
        !el_read_real(s, EL_KEY("partial_rotary_factor", NULL), b->gated_attention ? 0.25 : 1,
                      &share))
        return false;
    const size_t turned = (size_t)((float)b->head_dim * fminf(share, 2));
    if (!el_read_size(s, EL_KEY(NULL, "rope.dimension_count"), el_max(turned, 1), &b->rope_dim))
        return false;
    b->mrope = mrope(b, s);
    if (b->heads % b->kv_heads || b->rope_dim % 2 || b->rope_dim > b->head_dim)
        return el_fail(s->err, ELIGO_ERR_FORMAT,
                       "%zu heads of %zu values, with %zu key heads and %zu rotated values, do not "
                       "fit together",
                       b->heads, b->head_dim, b->kv_heads, b->rope_dim);
    if (b->head_dim % EL_GROUP || b->head_dim > EL_MAX_HEAD_DIM ||
        b->heads / b->kv_heads > EL_QUERIES)
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "heads of %zu values, %zu to a key head, are not supported: the size must "
                       "be a multiple of 32 up to 256, with at most 32 to a key head",
                       b->head_dim, b->heads / b->kv_heads);
    return true;
}

/* For a folder without layer_types. full_attention_interval is wrong for d3-edge, which has them.
 */
static bool attends(const el_backbone *b, const el_source *s, size_t layer, size_t interval)
{
    const el_json *listed = el_setting(s, EL_KEY("full_attn_idxs", NULL));
    uint64_t other;
    for (size_t i = 0; el_json_unsigned(el_json_at(listed, i), &other); i++)
        if (other == layer)
            return true;
    return b->is_lfm2 ? el_json_is_nothing(listed) : (layer + 1) % interval == 0;
}

static bool read_layer_kinds(el_backbone *b, const el_source *s)
{
    const el_json *kinds = el_setting(s, EL_KEY("layer_types", NULL));
    size_t interval;
    if (!el_read_size(s, EL_KEY("full_attention_interval", NULL), 4, &interval))
        return false;
    if (!el_json_is_nothing(kinds) && el_json_size(kinds, EL_JSON_ARRAY) != b->layer_count)
        return el_fail(s->err, ELIGO_ERR_FORMAT, "layer_types does not list %zu layers",
                       b->layer_count);
    for (size_t i = 0; i < b->layer_count; i++) {
        const el_json *kind = el_json_at(kinds, i);
        char name[48];
        bool carries;
        snprintf(name, sizeof name, "blk.%zu.%s", i,
                 b->is_lfm2 ? "shortconv.conv.weight" : "ssm_a");
        if (s->checkpoint->gguf)
            carries = el_find_tensor(s->checkpoint, name);
        else
            carries = kind ? el_str_is(el_json_str(kind), b->is_lfm2 ? "conv" : "linear_attention")
                           : !attends(b, s, i, interval);
        if (carries && (b->is_lfm2 || b->gated_attention))
            b->mixers[i] = b->is_lfm2 ? EL_SHORT_CONV : EL_DELTANET;
        else if (!el_require_word(s, kind, "the layer type", "full_attention"))
            return false;
    }
    return true;
}

static bool read_delta(el_backbone *b, const el_source *s)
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

/* LFM2's folders give a width from which the real one follows. */
static bool read_ffn_width(el_backbone *b, const el_source *s)
{
    const bool own = b->is_lfm2 && el_setting(s, EL_KEY("block_ff_dim", NULL));
    const el_key scale = {"block_ffn_dim_multiplier", NULL};
    float factor;
    size_t unit;
    if (!el_read_size(s, EL_KEY(own ? "block_ff_dim" : "intermediate_size", "feed_forward_length"),
                      0, &b->ffn_width))
        return false;
    if (!b->is_lfm2 || s->checkpoint->gguf ||
        el_json_is(el_setting(s, EL_KEY("block_auto_adjust_ff_dim", NULL)), EL_JSON_FALSE))
        return true;
    if (!el_read_real(s, scale, 1, &factor) ||
        !el_read_size(s, EL_KEY("block_multiple_of", NULL), 256, &unit))
        return false;
    const size_t two_thirds = 2 * b->ffn_width / 3;
    b->ffn_width = el_round_up(el_max((size_t)(fminf(factor, 16) * (float)two_thirds), 1), unit);
    return true;
}

bool el_backbone_read_settings(el_backbone *b, const el_checkpoint *checkpoint, el_error *err)
{
    const el_json *text_config = el_json_get(checkpoint->settings, "text_config");
    const el_source s = {checkpoint, text_config ? text_config : checkpoint->settings, err};
    *b = (el_backbone){0};
    if (!read_architecture(b, &s) || !refuse_variants(&s) ||
        !el_read_size(&s, EL_KEY("num_hidden_layers", "block_count"), 0, &b->layer_count) ||
        !el_read_size(&s, EL_KEY("hidden_size", "embedding_length"), 0, &b->width) ||
        !read_ffn_width(b, &s) ||
        !el_read_size(&s, EL_KEY("max_position_embeddings", "context_length"), 0, &b->context) ||
        !el_read_real(
            &s,
            EL_KEY(b->is_lfm2 ? "norm_eps" : "rms_norm_eps", "attention.layer_norm_rms_epsilon"),
            b->is_lfm2 ? 1e-5 : 1e-6, &b->epsilon))
        return false;

    uint64_t drafting; /* GGUF counts the blocks that only draft further tokens */
    el_json_unsigned(el_setting(&s, EL_KEY(NULL, "nextn_predict_layers")), &drafting);
    b->layer_count -= drafting < b->layer_count ? drafting : 0;
    if (b->layer_count > EL_MAX_LAYERS || b->width % EL_GROUP || b->ffn_width % EL_GROUP)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "%zu layers of widths %zu and %zu are not supported: at most %d layers, "
                       "with widths that are multiples of 32",
                       b->layer_count, b->width, b->ffn_width, EL_MAX_LAYERS);
    return read_attention(b, &s) && read_layer_kinds(b, &s) &&
           (!b->gated_attention || read_delta(b, &s)) &&
           el_require_size(&s, EL_KEY("conv_L_cache", "shortconv.l_cache"), EL_SHORT_TAPS);
}
