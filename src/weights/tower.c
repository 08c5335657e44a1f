#include "weights/tower.h"

#include <stdio.h>

#include "base/gguf_names.h"
#include "base/store.h"
#include "kernels/kernels.h"
#include "weights/settings.h"

/* ---- Settings ---- */

bool el_has_tower(const el_checkpoint *checkpoint)
{
    return el_json_is(el_json_get(checkpoint->settings, "vision_config"), EL_JSON_OBJECT);
}

static bool check_projector(const el_source *s)
{
    const el_json *type = el_setting(s, EL_KEY(NULL, "projector_type"));
    if (!el_str_is(el_json_str(el_json_get(s->checkpoint->settings, "general.architecture")),
                   "clip"))
        return el_fail(s->err, ELIGO_ERR_ARGUMENT, "this is no vision projector (mmproj)");
    return el_require_word(s, type ? type : el_setting(s, EL_KEY(NULL, "vision.projector_type")),
                           "the projector type", "qwen3vl_merger");
}

static bool read_settings(el_tower *t, const el_source *s)
{
    if ((s->checkpoint->gguf && !check_projector(s)) ||
        !el_read_size(s, EL_KEY("depth", "vision.block_count"), 0, &t->depth) ||
        !el_read_size(s, EL_KEY("hidden_size", "vision.embedding_length"), 0, &t->width) ||
        !el_read_size(s, EL_KEY("intermediate_size", "vision.feed_forward_length"), 0,
                      &t->ffn_width) ||
        !el_read_size(s, EL_KEY("num_heads", "vision.attention.head_count"), 0, &t->heads) ||
        !el_read_size(s, EL_KEY("out_hidden_size", "vision.projection_dim"), 0, &t->out_width) ||
        !el_read_real(s, EL_KEY(NULL, "vision.attention.layer_norm_epsilon"), 1e-6, &t->epsilon) ||
        !el_read_real(s, EL_KEY("rope_theta", NULL), 10000, &t->rope_base) ||
        !el_require_size(s, EL_KEY("patch_size", "vision.patch_size"), EL_PATCH_SIDE) ||
        !el_require_size(s, EL_KEY("spatial_merge_size", "vision.spatial_merge_size"), 2) ||
        !el_require_word(s, el_setting(s, EL_KEY("hidden_act", NULL)), "hidden_act",
                         "gelu_pytorch_tanh"))
        return false;
    t->head_dim = t->width / t->heads;
    if (t->depth > EL_MAX_TOWER_BLOCKS || t->width % EL_GROUP || t->width % (4 * t->heads) ||
        t->head_dim > EL_MAX_HEAD_DIM)
        return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                       "a vision tower of %zu blocks, with %zu heads in a width of %zu, is not "
                       "supported",
                       t->depth, t->heads, t->width);
    return true;
}

/* ---- Tensors ---- */

typedef struct {
    el_tower *tower;
    const el_checkpoint *checkpoint;
    const char *stem;
    bool *used; /* by tensor */
    el_error *err;
} binder;

static bool take(const el_tensor **tensor, const binder *b, const char *place, el_key name,
                 const char *ending, const uint64_t *shape, size_t rank)
{
    char whole[128];
    snprintf(whole, sizeof whole, "%s%s%s.%s", b->stem, place,
             b->checkpoint->gguf ? name.gguf : name.folder, ending);
    if (!el_require_shape(tensor, b->checkpoint, whole, shape, rank, b->err))
        return false;
    b->used[*tensor - b->checkpoint->tensors] = true;
    return true;
}

static bool bind_block(const binder *b, size_t index)
{
    const el_tower *t = b->tower;
    const size_t width = t->width, joined = EL_MERGED * width;
    const struct {
        el_key name;
        size_t rows, columns;
    } block[EL_TOWER_PARTS] = {{{"norm1", "ln1"}, width, 1},
                               {{"attn.qkv", "attn_qkv"}, 3 * width, width},
                               {{"attn.proj", "attn_out"}, width, width},
                               {{"norm2", "ln2"}, width, 1},
                               {{"mlp.linear_fc1", "ffn_up"}, t->ffn_width, width},
                               {{"mlp.linear_fc2", "ffn_down"}, width, t->ffn_width}},
      merger[EL_TOWER_PARTS] = {[EL_TOWER_FFN_NORM] = {{"merger.norm", "v.post_ln"}, width, 1},
                                {{"merger.linear_fc1", "mm.0"}, joined, joined},
                                {{"merger.linear_fc2", "mm.2"}, t->out_width, joined}},
      *parts = index < t->depth ? block : merger;
    char place[32] = "";
    if (index < t->depth)
        snprintf(place, sizeof place, "%s.%zu.", b->checkpoint->gguf ? "v.blk" : "blocks", index);
    for (el_tower_part part = 0; part < EL_TOWER_PARTS; part++) {
        el_affine *a = &b->tower->blocks[index][part];
        const uint64_t shape[] = {parts[part].rows, parts[part].columns};
        *a = (el_affine){NULL, NULL, parts[part].rows, parts[part].columns};
        if (a->rows && (!take(&a->weight, b, place, parts[part].name, "weight", shape, 2) ||
                        !take(&a->bias, b, place, parts[part].name, "bias", shape, 1)))
            return false;
    }
    return true;
}

static bool bind_tensors(const binder *b)
{
    el_tower *t = b->tower;
    const el_checkpoint *checkpoint = b->checkpoint;
    const el_key patch = {"patch_embed.proj", "v.patch_embd"},
                 table = {"pos_embed", "v.position_embd"};
    const uint64_t patch_shape[] = {t->width, 3, checkpoint->gguf ? 1 : 2, EL_PATCH_SIDE,
                                    EL_PATCH_SIDE};
    const uint64_t table_shape[] = {EL_POSITION_SIDE * EL_POSITION_SIDE, t->width};
    bool ok = take(&t->patch_weights[0], b, "", patch, "weight", patch_shape, 5) &&
              (!checkpoint->gguf ||
               take(&t->patch_weights[1], b, "", patch, "weight.1", patch_shape, 5)) &&
              take(&t->patch_bias, b, "", patch, "bias", patch_shape, 1) &&
              take(&t->positions, b, "", table, "weight", table_shape, 2);
    for (size_t index = 0; ok && index <= t->depth; index++)
        ok = bind_block(b, index);
    for (size_t i = 0; ok && i < checkpoint->tensor_count; i++)
        ok = b->used[i] ||
             !el_str_starts(checkpoint->tensors[i].name, checkpoint->gguf ? "v." : b->stem) ||
             el_refuse_tensor(&checkpoint->tensors[i], b->err);
    return ok;
}

bool el_tower_bind(el_tower *tower, const el_checkpoint *checkpoint, size_t out_width,
                   el_error *err)
{
    *tower = (el_tower){0};
    if (!read_settings(
            tower,
            &(el_source){checkpoint, el_json_get(checkpoint->settings, "vision_config"), err}))
        return false;
    if (tower->out_width != out_width)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "the vision tower is another model's: it gives rows of %zu values, and this "
                       "model takes %zu",
                       tower->out_width, out_width);
    const bool nested = el_find_tensor(checkpoint, "model.visual.pos_embed.weight");
    const binder b = {tower, checkpoint,
                      checkpoint->gguf ? ""
                      : nested         ? "model.visual."
                                       : "visual.",
                      el_new(checkpoint->tensor_count, sizeof(bool)), err};
    const bool ok = b.used ? bind_tensors(&b) : el_fail_memory(err);
    free(b.used);
    return ok;
}

bool el_tower_read_patch_weights(float *out, const el_tower *tower, size_t frame, el_error *err)
{
    enum { PLANE = EL_PATCH_SIDE * EL_PATCH_SIDE };
    if (tower->patch_weights[1])
        return el_read_row(out, tower->patch_weights[frame], 0, tower->width * EL_PATCH_VALUES,
                           err);
    for (size_t plane = 0; plane < 3 * tower->width; plane++)
        if (!el_read_row(out + plane * PLANE, tower->patch_weights[0], 2 * plane + frame, PLANE,
                         err))
            return false;
    return true;
}

/* ---- Finding a projector ---- */

typedef struct {
    const char *model, *folder, *best;
    int fit;
    el_arena *arena;
} search;

static bool consider(void *context, const char *name, el_error *err)
{
    search *s = context;
    const int fit = el_projector_fit(name, s->model);
    if (fit <= s->fit)
        return true;
    s->fit = fit;
    s->best = el_arena_format(s->arena, "%s%s", s->folder, name);
    return s->best || el_fail_memory(err);
}

bool el_find_projector(const char **path, const char *model, el_arena *arena, el_error *err)
{
    const el_str folder = {model, (size_t)(el_path_name(model).data - model)};
    search s = {model, el_arena_copy(arena, folder), .arena = arena};
    const bool ok = (s.folder || el_fail_memory(err)) &&
                    el_walk(folder.size ? s.folder : ".", false, consider, &s, err);
    *path = s.best;
    return ok;
}
