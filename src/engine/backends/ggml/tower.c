/* The vision tower as graphs. The equations are with the CPU's. */
#include "engine/backends/embedding.h"
#include "engine/backends/ggml/graph.h"
#include "engine/backends/patches.h"

enum { AXES = 4 };

typedef struct {
    gg_work w;
    const el_tower *shape;
    const el_pixels *picture;
    size_t patches, frames;
    gg_block block;
    gg_tensor *x, *pixels[2], *places, *tokens;
    float *host;          /* x at first, and then each frame's patches */
    int32_t *host_places; /* each patch's row, then its column, and both again */
} run;

static void prepare_token(void *context, size_t token, size_t worker)
{
    const run *r = context;
    const size_t width = r->shape->width;
    (void)worker;
    for (size_t patch = token * EL_MERGED; patch < (token + 1) * EL_MERGED; patch++) {
        const el_patch_place place = el_place_of_patch(r->picture, patch);
        el_add_position(r->host + patch * width, r->w.m->positions, r->shape, r->picture, patch);
        for (size_t frame = 0; frame < r->frames; frame++)
            el_cut_patch(r->host + r->patches * width +
                             (frame * r->patches + patch) * EL_PATCH_VALUES,
                         r->picture, frame, patch);
        for (size_t axis = 0; axis < AXES; axis++)
            r->host_places[axis * r->patches + patch] =
                (int32_t)(axis % 2 ? place.column : place.row);
    }
}

static bool send_picture(run *r)
{
    const int64_t patches = (int64_t)r->patches;
    r->host = el_new(r->patches, (r->shape->width + r->frames * EL_PATCH_VALUES) * sizeof(float));
    r->host_places = el_new(r->patches, AXES * sizeof(int32_t));
    if (!r->host || !r->host_places)
        return el_fail_memory(r->w.err);
    if (!gg_block_begin(&r->block, 5, r->w.err))
        return false;
    struct ggml_context *c = r->block.context;
    r->x = ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)r->shape->width, patches);
    for (size_t frame = 0; frame < r->frames; frame++)
        r->pixels[frame] = ggml_new_tensor_2d(c, GGML_TYPE_F32, EL_PATCH_VALUES, patches);
    r->places = ggml_new_tensor_1d(c, GGML_TYPE_I32, AXES * patches);
    r->tokens =
        ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)r->shape->out_width, patches / EL_MERGED);
    if (!gg_block_borrow(&r->block, r->w.m, r->w.err))
        return false;
    el_pool_run(r->w.m->pool, r->patches / EL_MERGED, prepare_token, r);
    ggml_backend_tensor_set(r->places, r->host_places, 0, ggml_nbytes(r->places));
    ggml_backend_tensor_set(r->x, r->host, 0, ggml_nbytes(r->x));
    const float *pixels = r->host + ggml_nelements(r->x);
    for (size_t frame = 0; frame < r->frames; pixels += ggml_nelements(r->pixels[frame++]))
        ggml_backend_tensor_set(r->pixels[frame], pixels, 0, ggml_nbytes(r->pixels[frame]));
    return true;
}

static gg_tensor *norm(const run *r, const gg_part *part, gg_tensor *x, float epsilon)
{
    return ggml_add(r->w.c, ggml_mul(r->w.c, ggml_norm(r->w.c, x, epsilon), part->weight),
                    part->bias);
}

static gg_tensor *embed(run *r)
{
    gg_tensor *x = r->x;
    for (size_t frame = 0; frame < 2 && r->w.m->patch[frame].weight; frame++)
        x = ggml_add(r->w.c, x,
                     gg_project(&r->w, &r->w.m->patch[frame], r->pixels[frame % r->frames]));
    return x;
}

static gg_tensor *run_block(run *r, const gg_part *parts, gg_tensor *x)
{
    gg_work *w = &r->w;
    const el_tower *t = r->shape;
    const int half = (int)t->head_dim / 2;
    int sections[GGML_MROPE_SECTIONS] = {half / 2, half / 2, half / 2, half / 2};
    gg_tensor *u = norm(r, &parts[EL_TOWER_ATTN_NORM], x, t->epsilon), *heads[3];
    gg_tensor *first = gg_project(w, &parts[EL_TOWER_QKV], u);
    for (size_t i = 0; i < EL_COUNT(heads); i++) {
        const bool apart = i && parts[EL_TOWER_QKV + i].weight;
        heads[i] = gg_heads(w, apart ? gg_project(w, &parts[EL_TOWER_QKV + i], u) : first,
                            apart ? 0 : i * t->width, t->head_dim, t->heads, t->head_dim);
        if (i < 2 && !t->is_siglip)
            heads[i] = ggml_rope_multi(w->c, heads[i], r->places, NULL, half, sections,
                                       GGML_ROPE_TYPE_VISION, 0, t->rope_base, 1, 0, 1, 0, 0);
    }
    gg_tensor *attended = gg_attend(w, heads[0], heads[1], heads[2], NULL, NULL);
    x = ggml_add(w->c, x, gg_project(w, &parts[EL_TOWER_ATTN_OUT], attended));
    u = gg_project(w, &parts[EL_TOWER_UP], norm(r, &parts[EL_TOWER_FFN_NORM], x, t->epsilon));
    return ggml_add(w->c, x, gg_project(w, &parts[EL_TOWER_DOWN], ggml_gelu(w->c, u)));
}

static gg_tensor *merge(run *r, const gg_part *parts, gg_tensor *x)
{
    gg_work *w = &r->w;
    x = ggml_reshape_2d(w->c, norm(r, &parts[EL_TOWER_FFN_NORM], x, r->shape->epsilon),
                        EL_MERGED * x->ne[0], x->ne[1] / EL_MERGED);
    if (parts[EL_TOWER_JOINED_NORM].weight)
        x = norm(r, &parts[EL_TOWER_JOINED_NORM], x, 1e-5f);
    x = ggml_gelu_erf(w->c, gg_project(w, &parts[EL_TOWER_UP], x));
    return gg_project(w, &parts[EL_TOWER_DOWN], x);
}

bool gg_encode_image(el_backend *backend, el_image_embedding **embedding, const el_pixels *picture,
                     el_stop stop, el_error *err)
{
    gg_model *m = (gg_model *)backend;
    run r = {{m, stop, err}, m->tower, picture, el_patch_count(picture), picture->still ? 1 : 2};
    *embedding = el_image_embedding_new(r.patches / EL_MERGED, m->tower->out_width);
    bool ok = (*embedding || el_fail_memory(err)) && send_picture(&r);
    for (size_t block = 0; ok && block < m->depth; block++) {
        if (!(ok = gg_begin(&r.w, 1, r.patches)))
            break;
        gg_tensor *x = run_block(&r, m->blocks[block], block ? r.x : embed(&r));
        if (block + 1 < m->depth)
            gg_store(&r.w, x, r.x);
        else
            gg_store(&r.w, merge(&r, m->blocks[m->tower->depth], x), r.tokens);
        ok = gg_submit(&r.w);
    }
    gg_finish(&r.w);
    if (ok)
        ggml_backend_tensor_get(r.tokens, el_image_embedding_rows(*embedding), 0,
                                (*embedding)->bytes);
    gg_block_return(&r.block, m);
    free(r.host);
    free(r.host_places);
    if (!ok) {
        free(*embedding);
        *embedding = NULL;
    }
    return ok;
}
