/* The vision tower, over one picture.
 *
 *     x = position + patch_embedding(patch)
 *     in each layer:   x += out(attention(qkv(norm(x))));   x += feed_forward(norm(x))
 *     token = projector([final_norm(x) of the token's patches, side by side]) */
#include "engine/backends/cpu/tower.h"

#include "engine/backends/cpu/rope.h"
#include "engine/backends/cpu/tiles.h"
#include "engine/backends/embedding.h"
#include "engine/backends/patches.h"

/* Moves to the next chunk of `count` rows. After the last, it is back before the first. */
static bool next_chunk(el_tower_run *run, size_t count)
{
    run->first += run->rows;
    const bool more = run->first < count && !el_stopped(run->stop);
    run->rows = more ? el_next_chunk_rows(run->cpu, count - run->first) : 0;
    run->first = more ? run->first : 0;
    return more;
}

static el_floats from_chunk(const el_tower_run *run, el_floats all)
{
    return (el_floats){all.first + run->first * all.stride, all.stride};
}

/* A step on the chunk at hand, whose `extra` is the run. */
static el_step begin(el_tower_run *run, const el_cpu_layer *layer, el_part norm, el_part first,
                     el_part last)
{
    el_step step = el_step_begin(run->cpu, layer, &run->buffers, norm, first, last);
    step.rows = run->rows;
    step.x = step.out = from_chunk(run, run->x);
    step.extra = run;
    return step;
}

/* ---- Embedding ---- */

typedef struct {
    const el_tower_run *run;
    size_t frame;
    const el_dense *dense;
    el_activations patches;
} patch_embedding;

static void cut_patches(const void *context, el_region tile, el_worker *worker)
{
    const patch_embedding *e = context;
    const el_tower_run *run = e->run;
    float *values = worker->tile[0];
    memset(values, 0, e->patches.width * sizeof *values); /* for the padding */
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        const size_t patch = run->first + row;
        if (e->frame == 0)
            el_add_position(run->x.first + patch * run->x.stride, run->cpu->tower->positions,
                            run->shape, run->picture, patch);
        el_cut_patch(values, run->shape, run->picture, e->frame, patch);
        el_activations_set(run->cpu->kernels, &e->patches,
                           (el_region){.row = row, .rows = 1, .columns = e->patches.width}, values,
                           0);
    }
}

static void embed_tile(const void *context, el_region tile, el_worker *worker)
{
    const patch_embedding *e = context;
    const el_floats x = from_chunk(e->run, e->run->x);
    el_dense_apply(e->run->cpu->kernels, x.first + tile.row * x.stride + tile.column, x.stride,
                   true, &e->patches, e->dense, tile, &worker->matmul);
}

static void embed(const el_tower_run *run)
{
    const bool summed = run->picture->still && run->shape->architecture->frames == 2;
    for (size_t frame = 0; frame < (run->picture->still ? 1 : 2); frame++) {
        const el_dense *dense = &run->cpu->tower->patch[summed ? EL_BOTH_FRAMES : frame];
        patch_embedding e = {
            .run = run, .frame = frame, .dense = dense, .patches.width = dense->matrix.columns};
        e.patches.data[EL_ACTIVATIONS_F32] = run->buffers.normed[EL_ACTIVATIONS_F32];
        el_in_rows(run->cpu, run->rows, (el_work){cut_patches, &e});
        el_in_tiles(run->cpu, run->rows, run->shape->width, 0, (el_work){embed_tile, &e});
    }
}

/* ---- A layer ---- */

static void project_qkv(el_tower_run *run, const el_cpu_layer *layer)
{
    const size_t width = run->shape->width;
    const el_step step = begin(run, layer, EL_MIXER_NORM, EL_ATTN_Q, EL_ATTN_OUT);
    el_step_norm(&step, NULL);
    for (el_part part = EL_ATTN_Q; part <= EL_ATTN_V; part++)
        el_step_project_all(
            &step, part, (el_floats){run->qkv + (part - EL_ATTN_Q) * width, el_padded(3 * width)});
    el_step_rows(&step, el_tower_store_qkv);
}

static void take_attended(const el_step *step, el_region tile, el_worker *worker)
{
    const el_tower_run *run = step->extra;
    const el_floats attended = from_chunk(run, run->heads);
    (void)worker;
    tile.columns = step->inner.width;
    el_activations_set(step->kernels, &step->inner, tile,
                       attended.first + tile.row * attended.stride, attended.stride);
}

static void run_layer(el_tower_run *run, const el_cpu_layer *layer)
{
    while (next_chunk(run, run->patches))
        project_qkv(run, layer);
    if (!el_stopped(run->stop))
        el_tower_attend(run);
    while (next_chunk(run, run->patches)) {
        const el_step attention = begin(run, layer, EL_MIXER_NORM, EL_ATTN_Q, EL_ATTN_OUT);
        const el_step feed_forward = begin(run, layer, EL_FFN_NORM, EL_FFN_GATE, EL_FFN_DOWN);
        el_step_rows(&attention, take_attended);
        el_step_add_residual(&attention);
        el_step_feed_forward(&feed_forward);
    }
}

/* ---- The projector ---- */

/* Norms each token's patches into one row of step->x. */
static void merge_patches(const el_step *step, el_region tile, el_worker *worker)
{
    const el_tower_run *run = step->extra;
    const size_t count = el_patches_per_token(run->shape);
    (void)worker;
    for (size_t i = tile.row * count; i < (tile.row + tile.rows) * count; i++)
        el_norm_apply(step->kernels, step->x.first + i * run->shape->width,
                      &step->layer->norm[EL_FINAL_NORM],
                      run->x.first + (run->first * count + i) * run->x.stride);
}

static void project_tokens(el_tower_run *run, el_floats tokens)
{
    const el_cpu_layer *projector = run->cpu->tower->layers.outer;
    el_step step = begin(run, projector, EL_FFN_NORM, EL_FFN_GATE, EL_FFN_DOWN);
    /* Attention is over, so its rows are free. */
    step.x = (el_floats){run->heads.first, el_patches_per_token(run->shape) * run->shape->width};
    step.out = from_chunk(run, tokens);
    el_step_rows(&step, merge_patches);
    if (el_has_part(projector->shape, EL_FFN_DOWN)) {
        el_step_feed_forward(&step);
    } else {
        el_step_norm(&step, NULL);
        el_step_project_all(&step, EL_FFN_UP, step.out);
    }
}

/* ---- A picture ---- */

/* Both x and the tokens are zero at first. */
static void forward(el_tower_run *run, el_floats tokens)
{
    while (next_chunk(run, run->patches))
        embed(run);
    for (size_t layer = 0; layer < run->shape->layers.count; layer++)
        run_layer(run, &run->cpu->tower->layers.at[layer]);
    while (next_chunk(run, run->patches / el_patches_per_token(run->shape)))
        project_tokens(run, tokens);
}

static size_t longer_side(const el_tower_run *run)
{
    return el_max(run->picture->width, run->picture->height) / run->shape->patch_side;
}

static size_t carve(el_tower_run *run, void *memory)
{
    const el_tower *shape = run->shape;
    const size_t rows = el_min(run->cpu->chunk_rows, run->patches),
                 stride = el_padded(shape->width);
    const size_t tokens = el_min(rows, run->patches / el_patches_per_token(shape));
    const size_t by_patch = el_max(el_max(shape->width, shape->ffn_width), el_patch_values(shape));
    const size_t by_token =
        el_max(el_patches_per_token(shape) * shape->width, shape->projector_width);
    el_carver carver = {.base = memory};
    run->x = (el_floats){el_carve(&carver, run->patches * stride, sizeof(float)), stride};
    run->heads = (el_floats){el_carve(&carver, run->patches * stride, sizeof(float)), stride};
    run->kv =
        el_carve(&carver, shape->heads * run->patches * el_tower_kv_stride(run), sizeof(float));
    run->rope = el_carve(&carver, longer_side(run) * shape->head_dim / 2, sizeof(float));
    run->qkv = el_carve(&carver, rows * el_padded(3 * shape->width), sizeof(float));
    for (el_activation_format format = 0; format < EL_ACTIVATION_FORMATS; format++) {
        /* At any precision, some matrices take floats. */
        if (format != EL_ACTIVATIONS_F32 && !el_precision_uses(run->cpu->precision, format))
            continue;
        const size_t size =
            el_max(rows * el_activations_stride(format, el_round_up(by_patch, EL_GROUP)),
                   tokens * el_activations_stride(format, el_round_up(by_token, EL_GROUP)));
        run->buffers.normed[format] = el_carve(&carver, size, 1);
        run->buffers.inner[format] = el_carve(&carver, size, 1);
    }
    return carver.used;
}

bool el_cpu_encode_image(el_backend *backend, el_embedding **embedding, const el_pixels *picture,
                         el_stop stop, el_error *err)
{
    el_cpu *cpu = (el_cpu *)backend;
    const el_tower *shape = cpu->tower_shape;
    el_tower_run run = {.cpu = cpu,
                        .shape = shape,
                        .picture = picture,
                        .stop = stop,
                        .patches = el_patch_count(shape, picture)};
    *embedding = NULL;
    if (!cpu->tower && !el_cpu_tower_load(cpu, err))
        return false;
    el_pages scratch = {0};
    el_embedding *made =
        el_embedding_new(run.patches / el_patches_per_token(shape), shape->out_width);
    bool ok = (made && el_pages_alloc(&scratch, carve(&run, NULL))) || el_fail_memory(err);
    if (ok) {
        carve(&run, scratch.data);
        if (shape->rope_base != 0)
            el_rope_fill(run.rope, 0, longer_side(&run), shape->head_dim / 2, shape->rope_base);
        forward(&run, (el_floats){el_embedding_rows(made), shape->out_width});
        ok = !el_stopped(stop) || el_fail_stopped(err);
    }
    el_pages_free(&scratch);
    if (!ok) {
        free(made);
        return false;
    }
    *embedding = made;
    return true;
}
