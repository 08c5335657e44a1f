/* A backbone's sizes and its layers' kinds, from config.json or GGUF metadata. */
#include <math.h>
#include <stdio.h>

#include "engine/weights/backbone.h"

static bool matches_type(const el_architecture *a, el_str type, bool gguf)
{
    if (gguf && !a->embedding.gguf)
        return false;
    return el_is_listed(NULL, a->types, type) ||
           (gguf && a->gguf_types && el_is_listed(NULL, a->gguf_types, type));
}

static bool refuse_architecture(const el_source *s, el_str type, const char *field)
{
    const bool gguf = s->checkpoint->gguf;
    const el_architecture *a;
    el_buffer known = {0};
    for (size_t i = 0; (a = el_architecture_at(i)); i++)
        if (!gguf || a->embedding.gguf)
            el_putf(&known, "%s%s", known.size ? ", " : "", a->name);
    el_error_set(s->err, ELIGO_ERR_UNSUPPORTED,
                 "the architecture \"%.*s\" (%s) is not supported in %s, only %s", EL_SHOW(type),
                 field, gguf ? "GGUF" : "a folder", el_buffer_str(&known).data);
    el_buffer_free(&known);
    return false;
}

/* MLX turns the convolutions from [channels][1][taps] to [channels][taps][1] as it converts. */
static bool converted_by_mlx(const el_checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const el_tensor *t = &checkpoint->tensors[i];
        if (el_str_ends(t->name, ".conv1d.weight"))
            return t->rank == 3 && t->shape[2] == 1;
    }
    return false;
}

static bool read_architecture(el_backbone *b, const el_source *s)
{
    const bool gguf = s->checkpoint->gguf;
    const char *field = gguf ? "general.architecture" : "model_type";
    const el_str type = el_json_str(el_json_get(s->checkpoint->settings, field));
    const el_architecture *a;
    for (size_t i = 0; (a = el_architecture_at(i)); i++) {
        if (matches_type(a, type, gguf)) {
            b->architecture = a;
            b->storage = gguf ? a->in_gguf : a->in_folder;
            b->storage.norms_minus_one &= !converted_by_mlx(s->checkpoint); /* it adds the 1 */
            return true;
        }
    }
    if (el_str_is(type, "clip"))
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "this is a vision projector (mmproj); name the model's own GGUF file");
    return refuse_architecture(s, type, field);
}

static bool refuse_variants(const el_architecture *a, const el_source *s)
{
    static const char *const activations[EL_ACTIVATION_COUNT] = {
        [EL_SILU] = "silu", [EL_GELU] = "gelu", [EL_GELU_TANH] = "gelu_pytorch_tanh"};
    const el_json *top = s->checkpoint->settings;
    const el_json *scaling = el_setting(s, EL_KEY("rope_scaling", NULL));
    const el_json *other = el_json_get(top, "quantization_config"); /* MLX repeats its own here */
    if (el_json_is_nothing(el_json_get(top, "quantization")) && el_json_truthy(other))
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "weights with a quantization_config (quant_method \"%.*s\") are not "
                       "supported; use the model's GGUF file, its MLX folder or its original one",
                       EL_SHOW(el_json_str(el_json_get(other, "quant_method"))));
    return el_require_word(s, el_setting(s, EL_KEY(a->activation_key, NULL)), a->activation_key,
                           activations[a->activation]) &&
           el_require_word(s, el_setting(s, EL_KEY("rope_type", NULL)), "rope_type", "default") &&
           el_require_word(s, el_json_get(scaling, "rope_type"), "rope_scaling", "default") &&
           el_require_word(s, el_json_get(scaling, "type"), "rope_scaling", "default") &&
           el_require_word(s, el_setting(s, EL_KEY(NULL, "rope.scaling.type")), "rope scaling",
                           "none") &&
           (a->lays_out_layers ||
            el_require_off(s, EL_KEY("use_sliding_window", "attention.sliding_window"),
                           "sliding-window attention")) &&
           el_require_off(s, EL_KEY("num_experts", "expert_count"), "a mixture of experts");
}

/* Whether the sections are interleaved M-RoPE's, whose pairs cycle through time, height and width.
 */
static bool has_mrope_sections(const el_backbone *b, const el_source *s)
{
    const el_json *sections = el_setting(s, EL_KEY("mrope_section", "rope.dimension_sections"));
    bool even = true;
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t pairs;
        even &= el_json_unsigned(el_json_at(sections, axis), &pairs) &&
                pairs == (b->rope_dim / 2 + 2 - axis) / 3;
    }
    return even;
}

/* GGUF may list the KV heads by layer, with 0 for a layer without attention. This takes the largest
 * number; a layer with another is refused later, for the shape of its tensors. */
static bool read_kv_heads(el_backbone *b, const el_source *s)
{
    const el_key key = {"num_key_value_heads", "attention.head_count_kv"};
    const el_json *list = el_setting(s, key);
    uint64_t heads;
    for (size_t i = 0; el_json_unsigned(el_json_at(list, i), &heads); i++)
        b->kv_heads = el_max(b->kv_heads, heads <= b->heads ? heads : 0);
    return b->kv_heads || el_read_size(s, key, b->heads, &b->kv_heads);
}

static bool read_rope(el_backbone *b, const el_source *s)
{
    const el_architecture *a = b->architecture;
    float base, share;
    if (!el_read_real(s, EL_KEY("rope_theta", "rope.freq_base"), a->rope_base, &base) ||
        !el_read_real(s, EL_KEY("partial_rotary_factor", NULL), a->rope_share, &share))
        return false;
    const size_t rotated = (size_t)((float)b->head_dim * fminf(share, 2));
    if (!el_read_size(s, EL_KEY(NULL, "rope.dimension_count"), el_max(rotated, 1), &b->rope_dim))
        return false;
    b->mrope = a->positions == EL_MROPE && has_mrope_sections(b, s);
    for (size_t i = 0; i < b->layers.count - b->head_layers; i++)
        b->layers.at[i].rope_base = base;
    return true;
}

static bool read_attention(el_backbone *b, const el_source *s)
{
    if (!el_read_size(s, EL_KEY("num_attention_heads", "attention.head_count"), 0, &b->heads) ||
        !read_kv_heads(b, s) ||
        !el_read_size(s, EL_KEY("head_dim", "attention.key_length"), b->width / b->heads,
                      &b->head_dim) ||
        (b->architecture->positions != EL_LEARNED_POSITIONS && !read_rope(b, s)))
        return false;
    if (b->heads % b->kv_heads || b->rope_dim % 2 || b->rope_dim > b->head_dim)
        return el_fail(s->err, ELIGO_ERR_FORMAT,
                       "%zu heads of %zu values, with %zu KV heads and %zu rotated values, do not "
                       "fit together",
                       b->heads, b->head_dim, b->kv_heads, b->rope_dim);
    if (b->head_dim % EL_GROUP || b->head_dim > EL_MAX_HEAD_DIM ||
        b->heads / b->kv_heads > EL_QUERIES)
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "heads of %zu values, %zu to a KV head, are not supported: the size must "
                       "be a multiple of 32 up to 256, with at most 32 to a KV head",
                       b->head_dim, b->heads / b->kv_heads);
    return true;
}

/* Whether a layer has attention, in a folder without layer_types. Those take precedence: d3-edge
 * has them, and a wrong interval. */
static bool attends(const el_source *s, size_t layer, size_t interval)
{
    const el_json *listed = el_setting(s, EL_KEY("full_attn_idxs", NULL));
    uint64_t other;
    for (size_t i = 0; el_json_unsigned(el_json_at(listed, i), &other); i++)
        if (other == layer)
            return true;
    return el_json_is_nothing(listed) && (layer + 1) % interval == 0;
}

/* GGUF lists no types, but only a recurrent layer has its mixer's tensors. */
static bool has_recurrent_tensors(const el_architecture *a, const el_source *s, size_t layer)
{
    const el_part telling = a->recurrent_mixer == EL_DELTANET ? EL_DELTA_RATE : EL_SHORT_KERNEL;
    char name[96];
    snprintf(name, sizeof name, "%s.%zu.%s", a->layers.gguf, layer, a->parts[telling].gguf);
    return el_find_tensor(s->checkpoint, name);
}

static bool is_recurrent(const el_architecture *a, const el_source *s, size_t layer,
                         const el_json *type, size_t interval)
{
    if (a->recurrent_mixer == EL_ATTENTION)
        return false;
    if (s->checkpoint->gguf)
        return has_recurrent_tensors(a, s, layer);
    if (type)
        return el_str_is(el_json_str(type), a->recurrent_layer_type);
    return !attends(s, layer, interval);
}

static bool read_mixers(el_backbone *b, const el_source *s)
{
    const el_architecture *a = b->architecture;
    const el_json *types = el_setting(s, EL_KEY("layer_types", NULL));
    const size_t count = b->layers.count - b->head_layers;
    size_t interval;
    if (!el_read_size(s, EL_KEY("full_attention_interval", NULL), el_max(a->attention_interval, 1),
                      &interval))
        return false;
    if (!el_json_is_nothing(types) && el_json_size(types, EL_JSON_ARRAY) != count)
        return el_fail(s->err, ELIGO_ERR_FORMAT, "layer_types does not list %zu layers", count);
    for (size_t i = 0; i < count; i++) {
        const el_json *type = el_json_at(types, i);
        if (is_recurrent(a, s, i, type, interval))
            b->layers.at[i].mixer = a->recurrent_mixer;
        else if (!a->lays_out_layers &&
                 !el_require_word(s, type, "the layer type", "full_attention"))
            return false;
    }
    return true;
}

/* `count` is that of the settings, which in GGUF has the head's layers already. */
static bool count_head_layers(el_backbone *b, const el_source *s, size_t *count)
{
    const el_head_layers *head = b->architecture->head_layers;
    const el_checkpoint *c = s->checkpoint;
    if (!head)
        return true;
    const el_json *value =
        el_setting(&(el_source){.checkpoint = c, .config = c->package}, head->count_key);
    uint64_t number = c->package ? head->usual_count : 0;
    if (value &&
        (!el_json_unsigned(value, &number) || number >= (c->gguf ? *count : EL_MAX_LAYERS)))
        return el_fail(s->err, ELIGO_ERR_FORMAT, "the setting %s is no possible number of layers",
                       c->gguf ? head->count_key.gguf : head->count_key.folder);
    b->head_layers = number;
    *count += c->gguf ? 0 : number;
    return true;
}

static bool make_layers(el_backbone *b, const el_source *s)
{
    size_t count;
    uint64_t mtp_layers; /* GGUF also counts the blocks of multi-token prediction */
    if (!el_read_size(s, EL_KEY("num_hidden_layers", "block_count"), 0, &count))
        return false;
    el_json_unsigned(el_setting(s, EL_KEY(NULL, "nextn_predict_layers")), &mtp_layers);
    count -= mtp_layers < count ? mtp_layers : 0;
    if (!count_head_layers(b, s, &count))
        return false;
    if (count > EL_MAX_LAYERS)
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED, "%zu layers are not supported, only up to %d",
                       count, EL_MAX_LAYERS);
    b->layers.at = el_new(count, sizeof(el_layer));
    if (!b->layers.at)
        return el_fail_memory(s->err);
    b->layers.count = count;
    for (size_t i = 0; i < count; i++) {
        const el_architecture *a = b->architecture;
        const bool in_head = i >= count - b->head_layers;
        b->layers.at[i].post_norm = a->post_norm && !in_head;
        b->layers.at[i].activation = in_head ? a->head_layers->activation : a->activation;
    }
    return true;
}

static bool read_sizes(el_backbone *b, const el_source *s)
{
    const el_architecture *a = b->architecture;
    el_key ffn_width = {a->ffn_width_key, "feed_forward_length"};
    if (!el_setting(s, ffn_width))
        ffn_width.folder = "intermediate_size";
    /* GGUF may list it by layer. A layer with another is refused later, for its tensors' shapes. */
    uint64_t first;
    const bool listed = el_json_unsigned(el_json_at(el_setting(s, ffn_width), 0), &first) &&
                        first && first <= UINT16_MAX;
    b->ffn_width = listed ? first : 0;
    return el_read_size(s, EL_KEY("hidden_size", "embedding_length"), 0, &b->width) &&
           (listed || el_read_size(s, ffn_width, 0, &b->ffn_width)) &&
           el_read_size(s, EL_KEY("max_position_embeddings", "context_length"), 0, &b->context) &&
           el_read_real(s, a->epsilon_key, a->epsilon, &b->epsilon);
}

bool el_backbone_read_settings(el_backbone *b, const el_checkpoint *checkpoint, el_error *err)
{
    const el_json *text_config = el_json_get(checkpoint->settings, "text_config");
    const el_source s = {.checkpoint = checkpoint,
                         .config = text_config ? text_config : checkpoint->settings,
                         .err = err};
    *b = (el_backbone){0};
    if (!read_architecture(b, &s) || !refuse_variants(b->architecture, &s) || !make_layers(b, &s) ||
        !read_sizes(b, &s) || !read_attention(b, &s) || !read_mixers(b, &s) ||
        (b->architecture->read_settings && !b->architecture->read_settings(b, &s)))
        return false;
    if (b->head_layers && (b->head_dim != b->architecture->head_layers->head_dim ||
                           b->heads != b->kv_heads || b->heads * b->head_dim != b->width))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "a head's layers are supported only after %zu-value attention heads that "
                       "make up the width",
                       b->architecture->head_layers->head_dim);
    if (b->width % EL_GROUP || b->ffn_width % EL_GROUP)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the widths %zu and %zu are not supported, only multiples of 32", b->width,
                       b->ffn_width);
    return true;
}
