/* The vision tower, over one picture. Every matrix has a bias.
 *
 *     x = patch_weights . patch + position
 *     in each block:   x += out . attention(qkv . norm(x));   x += down . gelu(up . norm(x))
 *     token = down . exact_gelu(up . [norm(x) of four patches])
 *
 * SigLIP's may norm the four once more, together. */
#include "engine/backends/cpu/tower.h"

#include <math.h>

#include "engine/backends/cpu/rope.h"
#include "engine/backends/cpu/tiles.h"
#include "engine/backends/embedding.h"
#include "engine/backends/patches.h"

/* One product of the chunk at hand. */
typedef struct {
    const el_tower_run *run;
    const el_cpu_affine *part;
    el_activations input;
    float *out; /* the chunk's first row */
    size_t stride;
    const el_cpu_affine *norm; /* that x goes through on its way to the input */
    el_activations next;       /* that takes the result */
    size_t frame;
} matmul;

static float *row_of(const el_tower_run *run, float *rows, size_t patch)
{
    return rows + patch * el_padded(run->shape->width);
}

static el_activations input_for(const el_matrix *matrix, uint8_t *memory)
{
    el_activations input = {.width = matrix->columns};
    input.data[matrix->format] = memory;
    return input;
}

/* By default, it is added to x. */
static matmul matmul_of(const el_tower_run *run, const el_cpu_affine *part, size_t input)
{
    return (matmul){run, part, input_for(&part->matrix, run->inputs[input]),
                    row_of(run, run->x, run->first), el_padded(run->shape->width)};
}

static void in_rows(const matmul *p, void (*work)(const void *, el_region, el_worker *))
{
    el_in_rows(p->run->cpu, p->run->rows, (el_work){work, p});
}

static void in_tiles(const matmul *p, void (*work)(const void *, el_region, el_worker *))
{
    el_in_tiles(p->run->cpu, p->run->rows, el_round_up(p->part->matrix.rows, EL_PANEL), 0,
                (el_work){work, p});
}

/* Moves to the next chunk of `count` rows. After the last, it is back before the first. */
static bool next_chunk(el_tower_run *run, size_t count)
{
    run->first += run->rows;
    const bool more = run->first < count && !el_stopped(run->stop);
    run->rows = more ? el_next_chunk_rows(run->cpu, count - run->first) : 0;
    run->first = more ? run->first : 0;
    return more;
}

/* ---- Inputs ---- */

static void cut_rows(const void *context, el_region tile, el_worker *worker)
{
    const matmul *p = context;
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        el_cut_patch(worker->tile[0], p->run->picture, p->frame, p->run->first + row);
        el_activations_set(p->run->kernels, &p->input, row, 0, worker->tile[0], EL_PATCH_VALUES);
    }
}

/* A row of the merger's input is those of several patches. */
static void norm_rows(const void *context, el_region tile, el_worker *worker)
{
    const matmul *p = context;
    const el_tower_run *run = p->run;
    const size_t width = run->shape->width, joined = p->input.width / width;
    const el_cpu_affine *together = &run->parts[EL_TOWER_JOINED_NORM];
    float *normed = worker->tile[0];
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        for (size_t i = 0; i < joined; i++)
            run->kernels->layer_norm(normed + i * width,
                                     row_of(run, run->x, (run->first + row) * joined + i),
                                     p->norm->gain, p->norm->bias, width, run->shape->epsilon);
        if (together->gain)
            run->kernels->layer_norm(normed, normed, together->gain, together->bias, p->input.width,
                                     1e-5f);
        el_activations_set(run->kernels, &p->input, row, 0, normed, p->input.width);
    }
}

static void attended_rows(const void *context, el_region tile, el_worker *worker)
{
    const matmul *p = context;
    (void)worker;
    for (size_t row = tile.row; row < tile.row + tile.rows; row++)
        el_activations_set(p->run->kernels, &p->input, row, 0,
                           row_of(p->run, p->run->heads, p->run->first + row), p->input.width);
}

/* ---- Products ---- */

static void set_tile(const void *context, el_region tile, el_worker *worker)
{
    const matmul *p = context;
    el_matmul(p->run->kernels, p->out + tile.row * p->stride + tile.column, p->stride, false,
              &p->input, &p->part->matrix, tile, &worker->matmul);
}

static void add_tile(const void *context, el_region tile, el_worker *worker)
{
    const matmul *p = context;
    float *out = p->out + tile.row * p->stride + tile.column;
    el_matmul(p->run->kernels, out, p->stride, true, &p->input, &p->part->matrix, tile,
              &worker->matmul);
    for (size_t row = 0; p->part->bias && row < tile.rows; row++, out += p->stride)
        p->run->kernels->add(out, out, p->part->bias + tile.column, tile.columns);
}

static void gelu_tile(const void *context, el_region tile, el_worker *worker)
{
    const matmul *p = context;
    const el_kernels *kernels = p->run->kernels;
    const bool merging = p->input.width > p->run->shape->width;
    float *up = worker->tile[0];
    el_matmul(kernels, up, tile.columns, false, &p->input, &p->part->matrix, tile, &worker->matmul);
    for (size_t row = tile.row; row < tile.row + tile.rows; row++, up += tile.columns) {
        kernels->add(up, up, p->part->bias + tile.column, tile.columns);
        kernels->activate[merging ? EL_GELU : EL_GELU_TANH](up, up, tile.columns);
        el_activations_set(kernels, &p->next, row, tile.column, up, tile.columns);
    }
}

/* ---- The steps, each for a chunk ---- */

static void position_rows(const void *context, el_region tile, el_worker *worker)
{
    const el_tower_run *run = context;
    (void)worker;
    for (size_t patch = run->first + tile.row; patch < run->first + tile.row + tile.rows; patch++)
        el_add_position(row_of(run, run->x, patch), run->cpu->tower->positions, run->shape,
                        run->picture, patch);
}

static void embed(const el_tower_run *run)
{
    const el_cpu_tower *tower = run->cpu->tower;
    el_in_rows(run->cpu, run->rows, (el_work){position_rows, run});
    for (size_t frame = 0; frame < (run->picture->still ? 1 : 2); frame++) {
        const el_cpu_affine weights = {tower->patch[run->picture->still ? EL_BOTH_FRAMES : frame],
                                       .bias = frame ? NULL : tower->patch_bias};
        matmul p = matmul_of(run, &weights, 0);
        p.frame = frame;
        in_rows(&p, cut_rows);
        in_tiles(&p, add_tile);
    }
}

static void project_heads(const el_tower_run *run)
{
    const el_cpu_affine *first = &run->parts[EL_TOWER_QKV];
    for (size_t i = 0; i < 3 && first[i].matrix.data; i++) {
        matmul p = matmul_of(run, &first[i], 0);
        p.norm = &run->parts[EL_TOWER_ATTN_NORM];
        p.out = run->qkv + i * run->shape->width;
        p.stride = el_padded(3 * run->shape->width);
        if (!i || first[i].matrix.format != first[i - 1].matrix.format)
            in_rows(&p, norm_rows);
        in_tiles(&p, set_tile);
    }
    el_in_rows(run->cpu, run->rows, (el_work){el_tower_place_heads, run});
}

static void add_attention(const el_tower_run *run)
{
    const matmul p = matmul_of(run, &run->parts[EL_TOWER_ATTN_OUT], 0);
    in_rows(&p, attended_rows);
    in_tiles(&p, add_tile);
}

static void feed_forward(const el_tower_run *run, float *out, size_t stride)
{
    matmul up = matmul_of(run, &run->parts[EL_TOWER_UP], 0);
    matmul down = matmul_of(run, &run->parts[EL_TOWER_DOWN], 1);
    up.norm = &run->parts[EL_TOWER_FFN_NORM];
    up.next = down.input;
    down.out = out + run->first * stride;
    down.stride = stride;
    in_rows(&up, norm_rows);
    in_tiles(&up, gelu_tile);
    in_tiles(&down, add_tile);
}

/* ---- A picture ---- */

/* Both x and the tokens are zero at first. */
static void forward(el_tower_run *run, float *tokens)
{
    const el_tower *shape = run->shape;
    while (next_chunk(run, run->patches))
        embed(run);
    for (size_t block = 0; block < shape->depth; block++) {
        run->parts = run->cpu->tower->blocks[block];
        while (next_chunk(run, run->patches))
            project_heads(run);
        if (!el_stopped(run->stop))
            el_tower_attend(run);
        while (next_chunk(run, run->patches)) {
            add_attention(run);
            feed_forward(run, run->x, el_padded(shape->width));
        }
    }
    run->parts = run->cpu->tower->blocks[shape->depth];
    while (next_chunk(run, run->patches / EL_MERGED))
        feed_forward(run, tokens, shape->out_width);
}

static size_t longer_side(const el_pixels *picture)
{
    return el_max(picture->width, picture->height) / EL_PATCH_SIDE;
}

static size_t carve(el_tower_run *run, void *memory)
{
    const el_tower *shape = run->shape;
    const size_t rows = el_min(run->cpu->chunk_rows, run->patches);
    const size_t widest =
        el_max(el_max(EL_MERGED * shape->width, EL_PATCH_VALUES),
               el_round_up(el_max(shape->ffn_width, shape->merger_width), EL_GROUP));
    el_carver carver = {memory, 0};
    run->x = el_carve(&carver, run->patches * el_padded(shape->width), sizeof(float));
    run->heads = el_carve(&carver, run->patches * el_padded(shape->width), sizeof(float));
    run->kv =
        el_carve(&carver, shape->heads * run->patches * el_tower_kv_stride(run), sizeof(float));
    run->rope = el_carve(&carver, longer_side(run->picture) * shape->head_dim / 2, sizeof(float));
    run->qkv = el_carve(&carver, rows * el_padded(3 * shape->width), sizeof(float));
    for (size_t i = 0; i < EL_COUNT(run->inputs); i++)
        run->inputs[i] = el_carve(&carver, rows, el_activations_stride(EL_ACTIVATIONS_F32, widest));
    return carver.used;
}

bool el_cpu_encode_image(el_backend *backend, el_image_embedding **embedding,
                         const el_pixels *picture, el_stop stop, el_error *err)
{
    el_cpu *cpu = (el_cpu *)backend;
    const el_tower *shape = cpu->tower_shape;
    el_tower_run run = {cpu, cpu->kernels, shape, picture, stop, el_patch_count(picture)};
    *embedding = NULL;
    if (!cpu->tower && !el_cpu_tower_load(cpu, err))
        return false;
    el_pages scratch = {0};
    el_image_embedding *made = el_image_embedding_new(run.patches / EL_MERGED, shape->out_width);
    bool ok = (made && el_pages_alloc(&scratch, carve(&run, NULL))) || el_fail_memory(err);
    if (ok) {
        carve(&run, scratch.data);
        if (!shape->is_siglip)
            el_rope_fill(run.rope, 0, longer_side(picture), shape->head_dim / 2, shape->rope_base);
        forward(&run, el_image_embedding_rows(made));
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
