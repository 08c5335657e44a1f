/* A vision tower's sizes, from config.json or a projector's metadata. */
#include <math.h>

#include "engine/kernels/kernels.h"
#include "engine/weights/settings.h"
#include "engine/weights/tower.h"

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
                           "the projector type", t->is_siglip ? "lfm2" : "qwen3vl_merger");
}

static bool read_qwen(el_tower *t, const el_source *s)
{
    t->position_side = EL_MAX_POSITION_SIDE;
    t->merger_width = EL_MERGED * t->width;
    return el_read_size(s, EL_KEY("out_hidden_size", "vision.projection_dim"), 0, &t->out_width) &&
           el_read_real(s, EL_KEY("rope_theta", NULL), 10000, &t->rope_base) &&
           el_require_size(s, EL_KEY("spatial_merge_size", "vision.spatial_merge_size"), 2);
}

/* The rows of a projector's tensor whose size no setting gives, or else `usual`. */
static size_t rows_of(const el_source *s, const char *name, size_t usual)
{
    const el_tensor *tensor = s->checkpoint->gguf ? el_find_tensor(s->checkpoint, name) : NULL;
    return tensor && tensor->shape[0] && tensor->shape[0] <= INT16_MAX ? tensor->shape[0] : usual;
}

static bool read_siglip(el_tower *t, const el_source *s, size_t out_width)
{
    const el_source top = {s->checkpoint, s->checkpoint->settings, s->err};
    size_t positions;
    t->channels_last = !s->checkpoint->gguf;
    if (!el_read_size(s, EL_KEY(NULL, "vision.projection_dim"), out_width, &t->out_width) ||
        !el_read_size(s, EL_KEY("num_patches", NULL), rows_of(s, "v.position_embd.weight", 256),
                      &positions) ||
        !el_read_size(&top, EL_KEY("projector_hidden_size", NULL), rows_of(s, "mm.1.weight", 2560),
                      &t->merger_width))
        return false;
    t->position_side = (size_t)sqrt((double)positions);
    return el_require_size(&top, EL_KEY("downsample_factor", "vision.projector.scale_factor"), 2) &&
           el_require_word(s, el_setting(&top, EL_KEY("projector_hidden_act", NULL)),
                           "projector_hidden_act", "gelu");
}

bool el_tower_read_settings(el_tower *t, const el_checkpoint *checkpoint,
                            const el_backbone *backbone, el_error *err)
{
    const el_source *s =
        &(el_source){checkpoint, el_json_get(checkpoint->settings, "vision_config"), err};
    const bool siglip = backbone->is_lfm2;
    *t = (el_tower){.is_siglip = siglip};
    if ((checkpoint->gguf && !check_projector(t, s)) ||
        !el_read_size(s, EL_KEY(siglip ? "num_hidden_layers" : "depth", "vision.block_count"), 0,
                      &t->depth) ||
        !el_read_size(s, EL_KEY("hidden_size", "vision.embedding_length"), 0, &t->width) ||
        !el_read_size(s, EL_KEY("intermediate_size", "vision.feed_forward_length"), 0,
                      &t->ffn_width) ||
        !el_read_size(
            s, EL_KEY(siglip ? "num_attention_heads" : "num_heads", "vision.attention.head_count"),
            0, &t->heads) ||
        !el_read_real(s, EL_KEY("layer_norm_eps", "vision.attention.layer_norm_epsilon"), 1e-6,
                      &t->epsilon) ||
        !el_require_size(s, EL_KEY("patch_size", "vision.patch_size"), EL_PATCH_SIDE) ||
        !el_require_word(s, el_setting(s, EL_KEY("hidden_act", NULL)), "hidden_act",
                         "gelu_pytorch_tanh") ||
        !(siglip ? read_siglip(t, s, backbone->width) : read_qwen(t, s)))
        return false;
    t->head_dim = t->width / t->heads;
    if (t->depth > EL_MAX_TOWER_BLOCKS || t->width % EL_GROUP || t->width % (4 * t->heads) ||
        t->head_dim > EL_MAX_HEAD_DIM || t->position_side > EL_MAX_POSITION_SIDE)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "a vision tower of %zu blocks, with %zu heads in a width of %zu and %zu "
                       "positions a side, is not "
                       "supported",
                       t->depth, t->heads, t->width, t->position_side);
    return t->out_width == backbone->width ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "the vision tower is another model's: it gives rows of %zu values, and this "
                   "model takes %zu",
                   t->out_width, backbone->width);
}
