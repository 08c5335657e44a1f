/* The vision tower as graphs. The equations are with the CPU's. */
#include "base/utf8.h"
#include "engine/backends/embedding.h"
#include "engine/backends/ggml/graph.h"
#include "engine/backends/patches.h"

enum { AXES = 4 };

typedef struct {
    gg_work w;
    const el_tower *shape;
    const el_pixels *picture;
    size_t patches, frames;
    el_embedding *embedding;
    gg_block *block;
    gg_tensor *x, *pixels[2], *places, *tokens;
    float *host;          /* x at first, and then each frame's patches */
    int32_t *host_places; /* each patch's row, then its column, and both again */
} run;

static void prepare_token(void *context, size_t token, size_t worker)
{
    const run *r = context;
    const size_t width = r->shape->width, merged = el_patches_per_token(r->shape),
                 values = el_patch_values(r->shape);
    (void)worker;
    for (size_t patch = token * merged; patch < (token + 1) * merged; patch++) {
        const el_patch_place place = el_place_of_patch(r->shape, r->picture, patch);
        el_add_position(r->host + patch * width, r->w.m->positions, r->shape, r->picture, patch);
        for (size_t frame = 0; frame < r->frames; frame++)
            el_cut_patch(r->host + r->patches * width + (frame * r->patches + patch) * values,
                         r->shape, r->picture, frame, patch);
        for (size_t axis = 0; axis < AXES; axis++)
            r->host_places[axis * r->patches + patch] =
                (int32_t)(axis % 2 ? place.column : place.row);
    }
}

static bool send_picture(run *r)
{
    const int64_t patches = (int64_t)r->patches;
    const size_t values = el_patch_values(r->shape),
                 tokens = r->patches / el_patches_per_token(r->shape);
    r->host = el_new(r->patches, (r->shape->width + r->frames * values) * sizeof(float));
    r->host_places = el_new(r->patches, AXES * sizeof(int32_t));
    if (!r->host || !r->host_places)
        return el_fail_memory(r->w.err);
    r->block = gg_next_block(r->w.space, GG_FOR_TENSORS, 5, r->w.err);
    if (!r->block)
        return false;
    struct ggml_context *c = r->block->context;
    r->x = ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)r->shape->width, patches);
    for (size_t frame = 0; frame < r->frames; frame++)
        r->pixels[frame] = ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)values, patches);
    r->places = ggml_new_tensor_1d(c, GGML_TYPE_I32, AXES * patches);
    r->tokens = ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)r->shape->out_width, (int64_t)tokens);
    if (!gg_block_place_again(r->block, &r->w.m->heap, r->w.err))
        return false;
    el_pool_run(r->w.m->pool, tokens, prepare_token, r);
    ggml_backend_tensor_set(r->places, r->host_places, 0, ggml_nbytes(r->places));
    ggml_backend_tensor_set(r->x, r->host, 0, ggml_nbytes(r->x));
    const float *pixels = r->host + ggml_nelements(r->x);
    for (size_t frame = 0; frame < r->frames; frame++) {
        ggml_backend_tensor_set(r->pixels[frame], pixels, 0, ggml_nbytes(r->pixels[frame]));
        pixels += ggml_nelements(r->pixels[frame]);
    }
    return true;
}

static gg_tensor *embed(run *r)
{
    gg_tensor *x = r->x;
    for (size_t frame = 0; frame < 2 && r->w.m->patch[frame].weight; frame++)
        x = ggml_add(r->w.c, x,
                     gg_project(&r->w, &r->w.m->patch[frame], r->pixels[frame % r->frames]));
    return x;
}

static gg_tensor *run_layer(run *r, const gg_weights *layer, gg_tensor *x)
{
    gg_work *w = &r->w;
    const el_tower *t = r->shape;
    const int half = (int)t->head_dim / 2;
    int sections[GGML_MROPE_SECTIONS] = {half / 2, half / 2, half / 2, half / 2};
    gg_tensor *u = gg_norm(w, layer, EL_MIXER_NORM, x), *qkv[3];
    for (size_t i = 0; i < EL_COUNT(qkv); i++) {
        qkv[i] = gg_heads(w, gg_project(w, &layer->parts[EL_ATTN_Q + i], u), 0, t->head_dim,
                          t->heads, t->head_dim);
        if (i < 2 && t->rope_base != 0)
            qkv[i] = ggml_rope_multi(w->c, qkv[i], r->places, NULL, half, sections,
                                     GGML_ROPE_TYPE_VISION, 0, t->rope_base, 1, 0, 1, 0, 0);
    }
    gg_tensor *attended = gg_attend(w, qkv[0], qkv[1], qkv[2], NULL);
    x = ggml_add(w->c, x, gg_project(w, &layer->parts[EL_ATTN_OUT], attended));
    return ggml_add(w->c, x, gg_feed_forward(w, layer, gg_norm(w, layer, EL_FFN_NORM, x)));
}

static gg_tensor *project_tokens(run *r, const gg_weights *projector, gg_tensor *x)
{
    gg_work *w = &r->w;
    const int64_t merged = (int64_t)el_patches_per_token(r->shape);
    x = ggml_reshape_2d(w->c, gg_norm(w, projector, EL_FINAL_NORM, x), merged * x->ne[0],
                        x->ne[1] / merged);
    x = gg_norm(w, projector, EL_FFN_NORM, x);
    return el_has_part(projector->shape, EL_FFN_DOWN)
               ? gg_feed_forward(w, projector, x)
               : gg_project(w, &projector->parts[EL_FFN_UP], x);
}

static bool encode(void *context)
{
    run *r = context;
    gg_work *w = &r->w;
    const gg_model *m = w->m;
    const gg_graph_size size =
        gg_size_graphs(m, &r->shape->layers, r->shape->width, 1, r->patches, r->patches);
    if (!send_picture(r) || !gg_begin(w, size))
        return false;
    gg_tensor *x = embed(r);
    for (size_t layer = 0; layer < m->depth; layer++) {
        if (layer && layer % size.layers == 0) {
            gg_store(w, x, r->x);
            if (!gg_submit(w) || !gg_begin(w, size))
                return false;
            x = r->x;
        }
        x = run_layer(r, &m->tower_layers[layer], x);
    }
    gg_store(w, project_tokens(r, &m->tower_layers[r->shape->layers.count], x), r->tokens);
    if (!gg_submit(w) || !gg_wait(w))
        return false;
    ggml_backend_tensor_get(r->tokens, el_embedding_rows(r->embedding), 0, r->embedding->bytes);
    return true;
}

static void clean_up(void *context)
{
    run *r = context;
    gg_leave_block(r->w.space, r->block);
    free(r->host);
    free(r->host_places);
}

bool gg_encode_image(el_backend *backend, el_embedding **embedding, const el_pixels *picture,
                     el_stop stop, el_error *err)
{
    gg_model *m = (gg_model *)backend;
    run r = {.w = {.m = m, .stop = stop, .err = err},
             .shape = m->tower,
             .picture = picture,
             .patches = el_patch_count(m->tower, picture),
             .frames = picture->still ? 1 : 2};
    const size_t shape[] = {r.patches, r.frames};
    r.embedding = el_embedding_new(r.patches / el_patches_per_token(r.shape), r.shape->out_width);
    const bool ok =
        (r.embedding || el_fail_memory(err)) &&
        gg_run_pass(&r.w, el_hash(EL_HASH_START, shape, sizeof shape), encode, clean_up, &r);
    if (!ok)
        free(r.embedding);
    *embedding = ok ? r.embedding : NULL;
    return ok;
}
