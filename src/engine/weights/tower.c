/* A vision tower's tensors. */
#include "engine/weights/tower.h"

#include <stdio.h>

/* The projector's own LayerNorm has PyTorch's default. */
#define PROJECTOR_EPSILON 1e-5f

static bool bind_layer(const el_tower *t, const el_binder *binder, size_t index)
{
    el_layer *layer = &t->layers.at[index];
    el_weight *w = layer->parts;
    layer->activation = EL_GELU_TANH;
    layer->rope_base = t->rope_base;
    w[EL_MIXER_NORM] = w[EL_FFN_NORM] = el_norm_weight(EL_LAYER_NORM, t->width, t->epsilon);
    for (el_part part = EL_ATTN_Q; part <= EL_ATTN_OUT; part++)
        w[part] = el_matrix_weight(t->width, t->width);
    w[EL_FFN_UP] = el_matrix_weight(t->ffn_width, t->width);
    w[EL_FFN_DOWN] = el_matrix_weight(t->width, t->ffn_width);
    return el_bind_parts(layer, binder, el_layer_place(binder, t->architecture->layers, index).text,
                         t->architecture->parts);
}

static bool bind_projector(el_tower *t, const el_binder *binder)
{
    const size_t merged = el_patches_per_token(t) * t->width;
    el_weight *w = t->layers.outer.parts;
    t->layers.outer.activation = EL_GELU;
    w[EL_FINAL_NORM] = el_norm_weight(EL_LAYER_NORM, t->width, t->epsilon);
    w[EL_FFN_NORM] = el_norm_weight(EL_LAYER_NORM, merged, PROJECTOR_EPSILON);
    w[EL_FFN_UP] = el_matrix_weight(t->projector_width, merged);
    w[EL_FFN_DOWN] = el_matrix_weight(t->out_width, t->projector_width);
    return el_bind_parts(&t->layers.outer, binder, "", t->architecture->projector);
}

static bool bind_embeddings(el_tower *t, const el_binder *binder)
{
    const el_tower_architecture *a = t->architecture;
    /* GGUF has a tensor for each frame. */
    const size_t frames_in_tensor = binder->checkpoint->gguf ? 1 : a->frames;
    const uint64_t planes[] = {t->width, 3, frames_in_tensor, t->patch_side, t->patch_side};
    const uint64_t as_in_mlx[] = {t->width, frames_in_tensor, t->patch_side, t->patch_side, 3};
    const uint64_t flat[] = {1, 1, 1, t->width, el_patch_values(t)};
    const uint64_t table[] = {t->position_side * t->position_side, t->width};
    const el_full_name patch = el_name_in(binder, "", a->patch_embedding);
    el_full_name second;
    snprintf(second.text, sizeof second.text, "%.150s.1", patch.text);
    const el_tensor *found = el_find_tensor(binder->checkpoint, patch.text);
    const uint64_t *shape = t->channels_last ? flat : planes;
    if (found && found->rank > 3 && found->shape[found->rank - 1] == 3 && t->patch_side != 3) {
        t->channels_last = true;
        shape = as_in_mlx;
    }
    return el_bind_tensor(&t->patch_weights[0], binder, patch, shape, EL_COUNT(planes)) &&
           (frames_in_tensor == a->frames ||
            el_bind_tensor(&t->patch_weights[1], binder, second, planes, EL_COUNT(planes))) &&
           el_bind_tensor(&t->patch_bias, binder, el_bias_name(patch), planes, 1) &&
           el_bind_tensor(&t->positions, binder, el_name_in(binder, "", a->position_embedding),
                          table, EL_COUNT(table));
}

static bool bind_tensors(el_tower *t, const el_binder *binder)
{
    bool ok = bind_embeddings(t, binder);
    for (size_t index = 0; ok && index < t->layers.count; index++)
        ok = bind_layer(t, binder, index);
    /* SigLIP's head pools a picture into one row, which no language model reads. */
    return ok && bind_projector(t, binder) &&
           el_refuse_unused(binder, binder->checkpoint->gguf ? "v." : "", ".head.");
}

bool el_tower_bind(el_tower *t, const el_checkpoint *checkpoint, const el_backbone *backbone,
                   el_error *err)
{
    if (!el_tower_read_settings(t, checkpoint, backbone, err))
        return false;
    el_binder binder;
    const bool ok = el_binder_open(&binder, checkpoint, t->architecture->stems,
                                   t->architecture->position_embedding, err) &&
                    bind_tensors(t, &binder);
    el_binder_close(&binder);
    return ok;
}

void el_tower_free(el_tower *tower)
{
    free(tower->layers.at);
    tower->layers = (el_layers){0};
}

bool el_tower_read_patch_weights(float *out, size_t stride, const el_tower *t, size_t frame,
                                 el_error *err)
{
    const size_t plane = t->patch_side * t->patch_side;
    const bool apart = t->patch_weights[1];
    const size_t frames = apart ? 1 : t->architecture->frames, frame_in_tensor = apart ? 0 : frame;
    float stored[3 * 2 * EL_MAX_PATCH_SIDE * EL_MAX_PATCH_SIDE];
    for (size_t row = 0; row < t->width; row++, out += stride) {
        if (!el_read_row(stored, t->patch_weights[apart ? frame : 0], row, 3 * frames * plane, err))
            return false;
        for (size_t channel = 0; channel < 3; channel++)
            for (size_t pixel = 0; pixel < plane; pixel++)
                out[channel * plane + pixel] =
                    stored[t->channels_last ? 3 * (frame_in_tensor * plane + pixel) + channel
                                            : (channel * frames + frame_in_tensor) * plane + pixel];
    }
    return true;
}
