/* A backbone's sizes and switches, from config.json or GGUF metadata. */
#include <math.h>
#include <stdio.h>

#include "kernels/kernels.h"
#include "weights/backbone.h"

enum { LARGEST_SIZE = 1 << 24 }; /* so that products of sizes cannot overflow */

typedef struct {
    const el_checkpoint *checkpoint;
    const el_json *config; /* a folder's text model */
    el_error *err;
} source;

/* A setting's name in config.json, and in GGUF after the architecture's name. */
typedef struct {
    const char *folder, *gguf;
} key;

#define KEY(folder, gguf) ((key){folder, gguf})

static const char *name_of(const source *s, key k)
{
    return s->checkpoint->gguf ? k.gguf : k.folder;
}

static const el_json *setting(const source *s, key k)
{
    if (!name_of(s, k))
        return NULL;
    if (s->checkpoint->gguf)
        return el_architecture_setting(s->checkpoint, k.gguf);
    const el_json *rope = el_json_get(el_json_get(s->config, "rope_parameters"), k.folder);
    return rope ? rope : el_json_get(s->config, k.folder);
}

/* A `fallback` of 0 makes the setting required. */
static bool read_size(const source *s, key k, size_t fallback, size_t *size)
{
    const el_json *value = setting(s, k);
    uint64_t number = fallback;
    if (!el_json_is_nothing(value) && !el_json_unsigned(value, &number))
        number = 0;
    *size = number;
    return (number > 0 && number <= LARGEST_SIZE) ||
           el_fail(s->err, ELIGO_ERR_FORMAT, "the setting %s is %s", name_of(s, k),
                   value ? "not a whole number from 1 to 16777216" : "missing");
}

static bool read_real(const source *s, key k, double fallback, float *real)
{
    const el_json *value = setting(s, k);
    double number = fallback;
    if (!el_json_is_nothing(value))
        el_json_double(value, &number);
    if (!(number > 1e-30 && number < 1e30))
        return el_fail(s->err, ELIGO_ERR_FORMAT, "the setting %s is not a positive number",
                       name_of(s, k));
    *real = (float)number;
    return true;
}

static bool require_size(const source *s, key k, size_t supported)
{
    size_t size;
    return read_size(s, k, supported, &size) &&
           (size == supported ||
            el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "%s = %zu is not supported, only %zu",
                    name_of(s, k), size, supported));
}

/* The setting must be absent, or be this word. */
static bool require_word(const source *s, const el_json *value, const char *name, const char *word)
{
    return el_json_is_nothing(value) || el_str_is(el_json_str(value), word) ||
           el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "%s \"%.*s\" is not supported, only \"%s\"", name,
                   EL_SHOW(el_json_str(value)), word);
}

static bool require_off(const source *s, key k, const char *what)
{
    return !el_json_truthy(setting(s, k)) ||
           el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "%s (the setting %s) is not supported", what,
                   name_of(s, k));
}

static bool read_architecture(el_backbone *b, const source *s)
{
    const bool gguf = s->checkpoint->gguf;
    const char *field = gguf ? "general.architecture" : "model_type";
    const el_str name = el_json_str(el_json_get(s->checkpoint->settings, field));
    if (el_str_is(name, "qwen35") || el_str_is(name, "qwen3_5") ||
        el_str_is(name, "qwen3_5_text")) {
        b->architecture = "qwen3.5";
        b->gated_attention = b->qk_norm = true;
        b->norms_less_one = b->rate_is_log = !gguf;
        b->tiled_value_heads = gguf;
    } else if (el_str_is(name, "qwen3")) {
        b->architecture = "qwen3";
        b->qk_norm = true;
    } else if (el_str_is(name, "llama")) {
        b->architecture = "llama";
        b->adjacent_rotary = gguf;
    } else if (el_str_is(name, "clip")) {
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "this is a vision projector (mmproj); name the model's own GGUF file");
    } else {
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "the architecture \"%.*s\" (%s) is not supported, only Qwen3.5, Qwen3 and "
                       "Llama as in SmolLM2",
                       EL_SHOW(name), field);
    }
    return true;
}

static bool refuse_variants(const source *s)
{
    const el_json *top = s->checkpoint->settings;
    const el_json *scaling = setting(s, KEY("rope_scaling", NULL));
    if (el_json_get(top, "quantization") || el_json_truthy(el_json_get(top, "quantization_config")))
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "%s weights are not supported; use the model's GGUF file or its original "
                       "safetensors folder",
                       el_json_get(top, "quantization") ? "MLX-quantised"
                                                        : "quantised (quantization_config)");
    return require_word(s, setting(s, KEY("hidden_act", NULL)), "hidden_act", "silu") &&
           require_word(s, setting(s, KEY("rope_type", NULL)), "rope_type", "default") &&
           require_word(s, el_json_get(scaling, "rope_type"), "rope_scaling", "default") &&
           require_word(s, el_json_get(scaling, "type"), "rope_scaling", "default") &&
           require_word(s, setting(s, KEY(NULL, "rope.scaling.type")), "rope scaling", "none") &&
           require_off(s, KEY("use_sliding_window", "attention.sliding_window"),
                       "sliding-window attention") &&
           require_off(s, KEY("num_experts", "expert_count"), "a mixture of experts");
}

static bool read_attention(el_backbone *b, const source *s)
{
    float share;
    if (!read_size(s, KEY("num_attention_heads", "attention.head_count"), 0, &b->heads) ||
        !read_size(s, KEY("num_key_value_heads", "attention.head_count_kv"), b->heads,
                   &b->kv_heads) ||
        !read_size(s, KEY("head_dim", "attention.key_length"), b->width / b->heads, &b->head_dim) ||
        !read_real(s, KEY("rope_theta", "rope.freq_base"), 10000, &b->rope_base) ||
        !read_real(s, KEY("partial_rotary_factor", NULL), b->gated_attention ? 0.25 : 1, &share))
        return false;
    const size_t turned = (size_t)((float)b->head_dim * fminf(share, 2));
    if (!read_size(s, KEY(NULL, "rope.dimension_count"), el_max(turned, 1), &b->rotary_dim))
        return false;
    if (b->heads % b->kv_heads || b->rotary_dim % 2 || b->rotary_dim > b->head_dim)
        return el_fail(s->err, ELIGO_ERR_FORMAT,
                       "%zu heads of %zu values, with %zu key heads and %zu rotated values, do not "
                       "fit together",
                       b->heads, b->head_dim, b->kv_heads, b->rotary_dim);
    if (b->head_dim % EL_GROUP || b->head_dim > EL_MAX_HEAD_DIM ||
        b->heads / b->kv_heads > EL_QUERIES)
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "heads of %zu values, %zu to a key head, are not supported: the size must "
                       "be a multiple of 32 up to 256, with at most 32 to a key head",
                       b->head_dim, b->heads / b->kv_heads);
    return true;
}

/* The kind of each layer. full_attention_interval is wrong for d3-edge, so it comes last. */
static bool read_layer_kinds(el_backbone *b, const source *s)
{
    const el_json *kinds = setting(s, KEY("layer_types", NULL));
    size_t interval;
    if (!read_size(s, KEY("full_attention_interval", NULL), 4, &interval))
        return false;
    if (!el_json_is_nothing(kinds) && el_json_size(kinds, EL_JSON_ARRAY) != b->layer_count)
        return el_fail(s->err, ELIGO_ERR_FORMAT, "layer_types does not list %zu layers",
                       b->layer_count);
    for (size_t i = 0; i < b->layer_count; i++) {
        const el_json *kind = el_json_at(kinds, i);
        char name[48];
        snprintf(name, sizeof name, "blk.%zu.ssm_a", i);
        if (s->checkpoint->gguf)
            b->is_delta[i] = el_find_tensor(s->checkpoint, name) != NULL;
        else
            b->is_delta[i] =
                kind ? el_str_is(el_json_str(kind), "linear_attention") : (i + 1) % interval != 0;
        b->is_delta[i] &= b->gated_attention;
        if (!b->is_delta[i] && !require_word(s, kind, "the layer type", "full_attention"))
            return false;
    }
    return true;
}

static bool read_delta(el_backbone *b, const source *s)
{
    if (!require_size(s, KEY("linear_key_head_dim", "ssm.state_size"), EL_DELTA_DIM) ||
        !require_size(s, KEY("linear_value_head_dim", NULL), EL_DELTA_DIM) ||
        !require_size(s, KEY("linear_conv_kernel_dim", "ssm.conv_kernel"), EL_CONV_TAPS) ||
        !read_size(s, KEY("linear_num_key_heads", "ssm.group_count"), 0, &b->delta_key_heads) ||
        !read_size(s, KEY("linear_num_value_heads", "ssm.time_step_rank"), 0,
                   &b->delta_value_heads))
        return false;
    return b->delta_value_heads % b->delta_key_heads == 0 ||
           el_fail(s->err, ELIGO_ERR_FORMAT,
                   "%zu DeltaNet value heads cannot be shared among %zu key heads",
                   b->delta_value_heads, b->delta_key_heads);
}

bool el_backbone_read_settings(el_backbone *b, const el_checkpoint *checkpoint, el_error *err)
{
    const el_json *text_config = el_json_get(checkpoint->settings, "text_config");
    const source s = {checkpoint, text_config ? text_config : checkpoint->settings, err};
    *b = (el_backbone){0};
    if (!read_architecture(b, &s) || !refuse_variants(&s) ||
        !read_size(&s, KEY("num_hidden_layers", "block_count"), 0, &b->layer_count) ||
        !read_size(&s, KEY("hidden_size", "embedding_length"), 0, &b->width) ||
        !read_size(&s, KEY("intermediate_size", "feed_forward_length"), 0, &b->ffn_width) ||
        !read_size(&s, KEY("max_position_embeddings", "context_length"), 0, &b->context) ||
        !read_real(&s, KEY("rms_norm_eps", "attention.layer_norm_rms_epsilon"), 1e-6, &b->epsilon))
        return false;

    uint64_t drafting; /* GGUF counts the blocks that only draft further tokens */
    el_json_unsigned(setting(&s, KEY(NULL, "nextn_predict_layers")), &drafting);
    b->layer_count -= drafting < b->layer_count ? drafting : 0;
    if (b->layer_count > EL_MAX_LAYERS || b->width % EL_GROUP || b->ffn_width % EL_GROUP)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "%zu layers of widths %zu and %zu are not supported: at most %d layers, "
                       "with widths that are multiples of 32",
                       b->layer_count, b->width, b->ffn_width, EL_MAX_LAYERS);
    return read_attention(b, &s) && read_layer_kinds(b, &s) &&
           (!b->gated_attention || read_delta(b, &s));
}
