/* A vision tower's sizes, from config.json or a projector's metadata. */
#include <assert.h>

#include "engine/weights/tower.h"

enum { MAX_DEPTH = 64 };

bool el_has_tower(const el_checkpoint *checkpoint)
{
    return el_json_is(el_json_get(checkpoint->settings, "vision_config"), EL_JSON_OBJECT);
}

static bool check_projector(const el_tower *t, const el_source *s)
{
    const el_json *type = el_setting(s, EL_KEY(NULL, "projector_type"));
    if (!el_str_is(el_json_str(el_json_get(s->checkpoint->settings, "general.architecture")),
                   "clip"))
        return el_fail(s->err, ELIGO_ERR_ARGUMENT, "this is no vision projector (mmproj)");
    return el_require_word(s, type ? type : el_setting(s, EL_KEY(NULL, "vision.projector_type")),
                           "the projector type", t->architecture->name);
}

static bool read_sizes(el_tower *t, size_t *depth, const el_source *s, size_t backbone_width)
{
    const el_tower_architecture *a = t->architecture;
    return el_read_size(s, EL_KEY(a->depth_key, "vision.block_count"), 0, depth) &&
           el_read_size(s, EL_KEY("hidden_size", "vision.embedding_length"), 0, &t->width) &&
           el_read_size(s, EL_KEY("intermediate_size", "vision.feed_forward_length"), 0,
                        &t->ffn_width) &&
           el_read_size(s, EL_KEY(a->heads_key, "vision.attention.head_count"), 0, &t->heads) &&
           el_read_real(s, EL_KEY("layer_norm_eps", "vision.attention.layer_norm_epsilon"), 1e-6,
                        &t->epsilon) &&
           el_read_size(s, EL_KEY("patch_size", "vision.patch_size"), 16, &t->patch_side) &&
           el_read_size(s, EL_KEY(NULL, "vision.projection_dim"), backbone_width, &t->out_width) &&
           el_require_word(s, el_setting(s, EL_KEY("hidden_act", NULL)), "hidden_act",
                           "gelu_pytorch_tanh") &&
           a->read_settings(t, s);
}

bool el_tower_read_settings(el_tower *t, const el_checkpoint *checkpoint,
                            const el_backbone *backbone, el_error *err)
{
    const el_source s = {.checkpoint = checkpoint,
                         .config = el_json_get(checkpoint->settings, "vision_config"),
                         .err = err};
    size_t depth;
    assert(backbone->architecture->tower);
    *t = (el_tower){.architecture = backbone->architecture->tower()};
    t->channels_last = t->architecture->channels_last && !checkpoint->gguf;
    if ((checkpoint->gguf && !check_projector(t, &s)) ||
        !read_sizes(t, &depth, &s, backbone->width))
        return false;
    t->head_dim = t->width / t->heads;
    if (depth > MAX_DEPTH || t->width % EL_GROUP || t->width % (4 * t->heads) ||
        t->head_dim > EL_MAX_HEAD_DIM || t->position_side > EL_MAX_POSITION_SIDE)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "a vision tower of %zu blocks, with %zu heads in a width of %zu and %zu "
                       "positions a side, is not supported",
                       depth, t->heads, t->width, t->position_side);
    if (t->patch_side > EL_MAX_PATCH_SIDE || t->merge_side > EL_MAX_MERGE_SIDE)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "tokens of %zu patches a side, each of %zu pixels, are not supported: the "
                       "limits are %d and %d",
                       t->merge_side, t->patch_side, EL_MAX_MERGE_SIDE, EL_MAX_PATCH_SIDE);
    if (t->out_width != backbone->width)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "the vision tower is another model's: it gives rows of %zu values, and this "
                       "model takes %zu",
                       t->out_width, backbone->width);
    t->layers = (el_layers){.at = el_new(depth, sizeof(el_layer)), .count = depth};
    return t->layers.at || el_fail_memory(err);
}
