/* The vision towers that Eligo runs. */
#include <math.h>

#include "engine/weights/tower.h"

/* ---- Qwen3.5's ---- */

static bool read_qwen(el_tower *t, const el_source *s)
{
    t->merge_side = 2;
    t->position_side = 48;
    t->projector_width = el_patches_per_token(t) * t->width;
    return el_require_size(s, EL_KEY("patch_size", "vision.patch_size"), 16) &&
           el_read_size(s, EL_KEY("out_hidden_size", "vision.projection_dim"), 0, &t->out_width) &&
           el_read_real(s, EL_KEY("rope_theta", NULL), 10000, &t->rope_base) &&
           el_require_size(s, EL_KEY("spatial_merge_size", "vision.spatial_merge_size"),
                           t->merge_side);
}

const el_tower_architecture *el_qwen_tower(void)
{
    static const el_tower_architecture tower = {
        .name = "qwen3vl_merger",
        .stems = {"model.visual.", "vision_tower.", "visual."},
        .layers = {"blocks", "v.blk"},
        .patch_embedding = {"patch_embed.proj.weight", "v.patch_embd.weight"},
        .position_embedding = {"pos_embed.weight", "v.position_embd.weight"},
        .parts =
            {
                [EL_MIXER_NORM] = {"norm1.weight", "ln1.weight", .bias = true},
                [EL_ATTN_Q] = {"attn.qkv.weight", "attn_qkv.weight", .bias = true},
                [EL_ATTN_K] = {"attn.qkv.weight", "attn_qkv.weight", .bias = true},
                [EL_ATTN_V] = {"attn.qkv.weight", "attn_qkv.weight", .bias = true},
                [EL_ATTN_OUT] = {"attn.proj.weight", "attn_out.weight", .bias = true},
                [EL_FFN_NORM] = {"norm2.weight", "ln2.weight", .bias = true},
                [EL_FFN_UP] = {"mlp.linear_fc1.weight", "ffn_up.weight", .bias = true},
                [EL_FFN_DOWN] = {"mlp.linear_fc2.weight", "ffn_down.weight", .bias = true},
            },
        .projector =
            {
                [EL_FINAL_NORM] = {"merger.norm.weight", "v.post_ln.weight", .bias = true},
                [EL_FFN_UP] = {"merger.linear_fc1.weight", "mm.0.weight", .bias = true},
                [EL_FFN_DOWN] = {"merger.linear_fc2.weight", "mm.2.weight", .bias = true},
            },
        .frames = 2,
        .resampling = EL_ALIGN_CORNERS,
        .needs_mrope = true,
        .depth_key = "depth",
        .heads_key = "num_heads",
        .read_settings = read_qwen,
    };
    return &tower;
}

/* ---- SigLIP ---- */

#define SIGLIP                                                                                \
    .layers = {"encoder.layers", "v.blk"},                                                    \
    .patch_embedding = {"embeddings.patch_embedding.weight", "v.patch_embd.weight"},          \
    .position_embedding = {"embeddings.position_embedding.weight", "v.position_embd.weight"}, \
    .parts =                                                                                  \
        {                                                                                     \
            [EL_MIXER_NORM] = {"layer_norm1.weight", "ln1.weight", .bias = true},             \
            [EL_ATTN_Q] = {"self_attn.q_proj.weight", "attn_q.weight", .bias = true},         \
            [EL_ATTN_K] = {"self_attn.k_proj.weight", "attn_k.weight", .bias = true},         \
            [EL_ATTN_V] = {"self_attn.v_proj.weight", "attn_v.weight", .bias = true},         \
            [EL_ATTN_OUT] = {"self_attn.out_proj.weight", "attn_out.weight", .bias = true},   \
            [EL_FFN_NORM] = {"layer_norm2.weight", "ln2.weight", .bias = true},               \
            [EL_FFN_UP] = {"mlp.fc1.weight", "ffn_up.weight", .bias = true},                  \
            [EL_FFN_DOWN] = {"mlp.fc2.weight", "ffn_down.weight", .bias = true},              \
    },                                                                                        \
    .frames = 1, .resampling = EL_ANTIALIASED, .depth_key = "num_hidden_layers",              \
    .heads_key = "num_attention_heads"

/* The rows of a projector's tensor whose size no setting gives, or else `usual`. */
static size_t rows_of(const el_source *s, const char *name, size_t usual)
{
    const el_tensor *tensor = s->checkpoint->gguf ? el_find_tensor(s->checkpoint, name) : NULL;
    return tensor && tensor->shape[0] && tensor->shape[0] <= INT16_MAX ? tensor->shape[0] : usual;
}

/* ---- LFM2-VL's: SigLIP 2, and a projector of two layers ---- */

static bool read_lfm2(el_tower *t, const el_source *s)
{
    const el_source top = el_top_level(s);
    size_t positions;
    t->merge_side = 2;
    if (!el_require_size(s, EL_KEY("patch_size", "vision.patch_size"), 16) ||
        !el_read_size(s, EL_KEY("num_patches", NULL), rows_of(s, "v.position_embd.weight", 256),
                      &positions) ||
        !el_read_size(&top, EL_KEY("projector_hidden_size", NULL), rows_of(s, "mm.1.weight", 2560),
                      &t->projector_width))
        return false;
    t->position_side = (size_t)sqrt((double)positions);
    return el_require_size(&top, EL_KEY("downsample_factor", "vision.projector.scale_factor"),
                           t->merge_side) &&
           el_require_word(s, el_setting(&top, EL_KEY("projector_hidden_act", NULL)),
                           "projector_hidden_act", "gelu");
}

const el_tower_architecture *el_lfm2_tower(void)
{
    static const el_tower_architecture tower = {
        .name = "lfm2",
        .stems = {"model.vision_tower.", "model.vision_tower.vision_model."},
        SIGLIP,
        .projector =
            {
                [EL_FINAL_NORM] = {"post_layernorm.weight", "v.post_ln.weight", .bias = true},
                [EL_FFN_NORM] = {"multi_modal_projector.layer_norm.weight", "mm.input_norm.weight",
                                 .bias = true, .optional = true, .absolute = true},
                [EL_FFN_UP] = {"multi_modal_projector.linear_1.weight", "mm.1.weight", .bias = true,
                               .absolute = true},
                [EL_FFN_DOWN] = {"multi_modal_projector.linear_2.weight", "mm.2.weight",
                                 .bias = true, .absolute = true},
            },
        .channels_last = true,
        .read_settings = read_lfm2,
    };
    return &tower;
}

/* ---- Idefics3's, as in SmolVLM: SigLIP, a pixel shuffle and one matrix ---- */

static bool read_idefics3(el_tower *t, const el_source *s)
{
    const el_source top = el_top_level(s);
    size_t tile;
    if (!el_read_size(s, EL_KEY("image_size", "vision.image_size"), 0, &tile) ||
        !el_read_size(&top, EL_KEY("scale_factor", "vision.projector.scale_factor"), 2,
                      &t->merge_side))
        return false;
    t->position_side = tile / t->patch_side;
    t->projector_width = t->out_width;
    /* The makers look positions up by fractions in floats, which are exact only for these sizes. */
    const bool power_of_two = (t->position_side & (t->position_side - 1)) == 0;
    if (tile % (t->patch_side * t->merge_side) || tile % 2 || !power_of_two)
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "tiles of %zu pixels in patches of %zu are not supported: a side must be "
                       "whole tokens, and its patches a power of two",
                       tile, t->patch_side);
    return true;
}

const el_tower_architecture *el_idefics3_tower(void)
{
    static const el_tower_architecture tower = {
        .name = "idefics3",
        .stems = {"vision_model.", "model.vision_model."},
        SIGLIP,
        .projector =
            {
                [EL_FINAL_NORM] = {"post_layernorm.weight", "v.post_ln.weight", .bias = true},
                [EL_FFN_UP] = {"connector.modality_projection.proj.weight", "mm.model.fc.weight",
                               .absolute = true},
            },
        .read_settings = read_idefics3,
    };
    return &tower;
}
