/* A vision tower's tensors. */
#include "engine/weights/tower.h"

#include <stdio.h>

#include "engine/weights/settings.h"

typedef struct {
    el_tower *tower;
    const el_checkpoint *checkpoint;
    const char *stem;
    bool *used; /* by tensor */
    el_error *err;
} binder;

typedef struct {
    el_key name;
    size_t rows, columns;
    bool optional;
} part_kind;

typedef struct {
    part_kind parts[EL_TOWER_PARTS];
} block_kind;

static block_kind qwen_block(const el_tower *t, bool merger)
{
    const size_t width = t->width, joined = EL_MERGED * width;
    if (merger)
        return (block_kind){{[EL_TOWER_FFN_NORM] = {{"merger.norm", "v.post_ln"}, width, 1},
                             [EL_TOWER_UP] = {{"merger.linear_fc1", "mm.0"}, joined, joined},
                             {{"merger.linear_fc2", "mm.2"}, t->out_width, joined}}};
    return (block_kind){{{{"norm1", "ln1"}, width, 1},
                         {{"attn.qkv", "attn_qkv"}, 3 * width, width},
                         [EL_TOWER_ATTN_OUT] = {{"attn.proj", "attn_out"}, width, width},
                         {{"norm2", "ln2"}, width, 1},
                         [EL_TOWER_UP] = {{"mlp.linear_fc1", "ffn_up"}, t->ffn_width, width},
                         {{"mlp.linear_fc2", "ffn_down"}, width, t->ffn_width}}};
}

#define PROJECTOR "model.multi_modal_projector."

static block_kind siglip_block(const el_tower *t, bool merger)
{
    const size_t width = t->width, joined = EL_MERGED * width;
    if (merger)
        return (block_kind){{[EL_TOWER_FFN_NORM] = {{"post_layernorm", "v.post_ln"}, width, 1},
                             {{PROJECTOR "layer_norm", "mm.input_norm"}, joined, 1, true},
                             {{PROJECTOR "linear_1", "mm.1"}, t->merger_width, joined},
                             {{PROJECTOR "linear_2", "mm.2"}, t->out_width, t->merger_width}}};
    return (block_kind){{{{"layer_norm1", "ln1"}, width, 1},
                         {{"self_attn.q_proj", "attn_q"}, width, width},
                         {{"self_attn.k_proj", "attn_k"}, width, width},
                         {{"self_attn.v_proj", "attn_v"}, width, width},
                         {{"self_attn.out_proj", "attn_out"}, width, width},
                         {{"layer_norm2", "ln2"}, width, 1},
                         [EL_TOWER_UP] = {{"mlp.fc1", "ffn_up"}, t->ffn_width, width},
                         {{"mlp.fc2", "ffn_down"}, width, t->ffn_width}}};
}

typedef struct {
    char text[128];
} whole_name;

static whole_name name_of(const binder *b, const char *place, el_key name, const char *ending)
{
    const char *own = b->checkpoint->gguf ? name.gguf : name.folder;
    whole_name whole;
    snprintf(whole.text, sizeof whole.text, "%s%s%s.%s",
             el_str_starts(el_str_of(own), PROJECTOR) ? "" : b->stem, place, own, ending);
    return whole;
}

static bool take(const el_tensor **tensor, const binder *b, whole_name name, const uint64_t *shape,
                 size_t rank)
{
    if (!el_require_shape(tensor, b->checkpoint, name.text, shape, rank, b->err))
        return false;
    b->used[*tensor - b->checkpoint->tensors] = true;
    return true;
}

static bool bind_block(const binder *b, size_t index)
{
    const el_tower *t = b->tower;
    const block_kind kind = (t->is_siglip ? siglip_block : qwen_block)(t, index == t->depth);
    const char *blocks = b->checkpoint->gguf ? "v.blk" : t->is_siglip ? "encoder.layers" : "blocks";
    char place[40] = "";
    if (index < t->depth)
        snprintf(place, sizeof place, "%s.%zu.", blocks, index);
    for (el_tower_part part = 0; part < EL_TOWER_PARTS; part++) {
        const part_kind *p = &kind.parts[part];
        if (!p->rows)
            continue;
        el_affine *a = &b->tower->blocks[index][part];
        const uint64_t shape[] = {p->rows, p->columns};
        const whole_name weight = name_of(b, place, p->name, "weight");
        if (p->optional && !el_find_tensor(b->checkpoint, weight.text))
            continue;
        *a = (el_affine){NULL, NULL, p->rows, p->columns};
        if (!take(&a->weight, b, weight, shape, 2) ||
            !take(&a->bias, b, name_of(b, place, p->name, "bias"), shape, 1))
            return false;
    }
    return true;
}

static bool bind_embeddings(const binder *b)
{
    el_tower *t = b->tower;
    const bool gguf = b->checkpoint->gguf, siglip = t->is_siglip;
    const el_key patch = {siglip ? "embeddings.patch_embedding" : "patch_embed.proj",
                          "v.patch_embd"},
                 table = {siglip ? "embeddings.position_embedding" : "pos_embed",
                          "v.position_embd"};
    const uint64_t planes[] = {t->width, 3, gguf ? 1 : 2, EL_PATCH_SIDE, EL_PATCH_SIDE};
    const uint64_t flat[] = {t->width, EL_PATCH_VALUES, 1, 1, 1};
    const uint64_t table_shape[] = {t->position_side * t->position_side, t->width};
    return take(&t->patch_weights[0], b, name_of(b, "", patch, "weight"),
                t->channels_last ? flat : planes, 5) &&
           (!gguf || siglip ||
            take(&t->patch_weights[1], b, name_of(b, "", patch, "weight.1"), planes, 5)) &&
           take(&t->patch_bias, b, name_of(b, "", patch, "bias"), planes, 1) &&
           take(&t->positions, b, name_of(b, "", table, "weight"), table_shape, 2);
}

static bool bind_tensors(const binder *b)
{
    const el_checkpoint *checkpoint = b->checkpoint;
    bool ok = bind_embeddings(b);
    for (size_t index = 0; ok && index <= b->tower->depth; index++)
        ok = bind_block(b, index);
    /* SigLIP's head pools a picture into one row, which no language model reads. */
    for (size_t i = 0; ok && i < checkpoint->tensor_count; i++) {
        const el_str name = checkpoint->tensors[i].name;
        ok = b->used[i] || !el_str_starts(name, checkpoint->gguf ? "v." : b->stem) ||
             el_str_contains(name, ".head.") || el_refuse_tensor(&checkpoint->tensors[i], b->err);
    }
    return ok;
}

/* What the tensors' names start with. It depends on the class that saved the folder. */
static const char *find_stem(const el_checkpoint *checkpoint, bool siglip)
{
    if (checkpoint->gguf)
        return "";
    if (!siglip)
        return el_find_tensor(checkpoint, "model.visual.pos_embed.weight") ? "model.visual."
                                                                           : "visual.";
    return el_find_tensor(checkpoint, "model.vision_tower.post_layernorm.weight")
               ? "model.vision_tower."
               : "model.vision_tower.vision_model.";
}

bool el_tower_bind(el_tower *tower, const el_checkpoint *checkpoint, const el_backbone *backbone,
                   el_error *err)
{
    if (!el_tower_read_settings(tower, checkpoint, backbone, err))
        return false;
    const binder b = {tower, checkpoint, find_stem(checkpoint, tower->is_siglip),
                      el_new(checkpoint->tensor_count, sizeof(bool)), err};
    const bool ok = b.used ? bind_tensors(&b) : el_fail_memory(err);
    free(b.used);
    return ok;
}

bool el_tower_read_patch_weights(float *out, const el_tower *tower, size_t frame, el_error *err)
{
    enum { PLANE = EL_PATCH_SIDE * EL_PATCH_SIDE };
    if (!tower->is_siglip && !tower->patch_weights[1]) {
        for (size_t plane = 0; plane < 3 * tower->width; plane++)
            if (!el_read_row(out + plane * PLANE, tower->patch_weights[0], 2 * plane + frame, PLANE,
                             err))
                return false;
        return true;
    }
    if (!el_read_row(out, tower->patch_weights[frame], 0, tower->width * EL_PATCH_VALUES, err))
        return false;
    for (size_t row = 0; tower->channels_last && row < tower->width;
         row++, out += EL_PATCH_VALUES) {
        float pixels[PLANE][3];
        memcpy(pixels, out, sizeof pixels);
        for (size_t i = 0; i < EL_PATCH_VALUES; i++)
            out[i] = pixels[i % PLANE][i / PLANE];
    }
    return true;
}
