/* The Gated DeltaNet mixer. With u = norm(x), for each head and token:
 *
 *     q, k, v = silu(conv(qkv . u));   q = l2(q) / sqrt(128);   k = l2(k)
 *     decay = exp(rate * softplus(a . u + bias));   beta = sigmoid(b . u)
 *     S = decay * S;   S += k (beta * (v - S^T k))^T
 *     x += out . (norm(S^T q) * silu(z . u))
 *
 * The unit of work is a block: 128 columns of a chunk. A key head has the blocks q and k, and v, z
 * and o for each of its value heads. With few threads, one takes a key head from start to end while
 * its blocks are in the cache; only the last heads go block by block, so that the threads end
 * together. With many, each block and then each part of S is a task. */
#include <math.h>

#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/state.h"

enum { DIM = EL_DELTA_DIM, HISTORY = EL_CONV_TAPS - 1 };

typedef enum { Q, K, V, Z, O } block_kind;

/* The last rows that entered the convolution, oldest first. */
typedef struct {
    float rows[HISTORY][DIM];
} history;

/* A key head, or one of the value heads that read it. */
typedef struct {
    size_t key, member;
    size_t buffer; /* which key head's worth of el_cpu.delta_heads it uses */
} head;

static size_t members(const el_backbone *b)
{
    return b->delta_value_heads / b->delta_key_heads;
}

static size_t value_index(const el_backbone *b, head h)
{
    return b->storage.tiled_value_heads ? h.member * b->delta_key_heads + h.key
                                        : h.key * members(b) + h.member;
}

static bool by_whole_heads(const el_cpu *cpu)
{
    return 4 * el_pool_size(cpu->pool) <= cpu->shape->delta_key_heads;
}

size_t el_delta_scratch_size(const el_cpu *cpu)
{
    const el_backbone *b = cpu->shape;
    const size_t buffers = by_whole_heads(cpu) ? 2 * el_pool_size(cpu->pool) : b->delta_key_heads;
    return buffers ? buffers * (2 + 3 * members(b)) * cpu->chunk_rows * DIM : 0;
}

static float *block_of(const el_cpu *cpu, head h, block_kind kind)
{
    const size_t index =
        h.buffer * (2 + 3 * members(cpu->shape)) + kind + (kind >= V ? 3 * h.member : 0);
    return cpu->delta_heads + index * cpu->chunk_rows * DIM;
}

/* ---- State: a history for each block of qkv, then the parts of each value head ---- */

static size_t parts_offset(const el_backbone *b)
{
    return (2 * b->delta_key_heads + b->delta_value_heads) * sizeof(history);
}

size_t el_delta_state_size(const el_cpu *cpu)
{
    return parts_offset(cpu->shape) +
           cpu->shape->delta_value_heads * cpu->recurrence->parts * cpu->recurrence->state_size;
}

/* ---- The equations ---- */

static void compute_gates(const el_step *step, el_region tile, el_worker *worker)
{
    const el_cpu *cpu = step->cpu;
    const size_t heads = cpu->shape->delta_value_heads;
    const float *rate = step->layer->floats[EL_DELTA_RATE],
                *bias = step->layer->floats[EL_DELTA_DT_BIAS];
    float *a = worker->tile[0], *b = worker->tile[1];
    tile.columns = EL_PANEL;
    for (tile.column = 0; tile.column < heads; tile.column += EL_PANEL) {
        el_step_project(step, EL_DELTA_A, tile, a, EL_PANEL, worker);
        el_step_project(step, EL_DELTA_B, tile, b, EL_PANEL, worker);
        for (size_t h = tile.column; h < el_min(heads, tile.column + EL_PANEL); h++) {
            for (size_t r = 0; r < tile.rows; r++) {
                const size_t from = r * EL_PANEL + h - tile.column;
                const size_t to = h * cpu->chunk_rows + tile.row + r;
                const float time = a[from] + bias[h];
                cpu->decay[to] = expf(rate[h] * (time > 20 ? time : log1pf(expf(time))));
                cpu->beta[to] = 1 / (1 + expf(-b[from]));
            }
        }
    }
}

/* Unless `gain` is NULL, each row is then normed with it. */
static void convolve(const el_step *step, const el_piece *piece, size_t block, float *out,
                     const float *in, const float *gain)
{
    const float *taps = step->layer->floats[EL_DELTA_CONV] + block * EL_CONV_TAPS * DIM;
    history *before = el_enter_piece(step, piece, block * sizeof(history), sizeof(history));
    const float *rows[EL_CONV_TAPS] = {NULL, before->rows[0], before->rows[1], before->rows[2]};
    const size_t end = piece->row + piece->count;
    for (size_t first = piece->row; first < end; first += EL_FEW_ROWS) {
        const size_t last = el_min(first + EL_FEW_ROWS, end);
        for (size_t r = first; r < last; r++) {
            for (size_t i = 0; i < HISTORY; i++)
                rows[i] = rows[i + 1];
            rows[HISTORY] = in + r * DIM;
            step->kernels->conv_silu(out + r * DIM, rows, taps, DIM);
        }
        if (gain)
            step->kernels->rms_norm_rows(out + first * DIM, gain, last - first, DIM, 1e-6f / DIM);
    }
    for (size_t i = 0; i < HISTORY; i++)
        memmove(before->rows[i], rows[i + 1], sizeof before->rows[i]);
    el_leave_piece(step, piece, block * sizeof(history), sizeof(history));
}

static void make_block(const el_step *step, head h, block_kind kind, el_worker *worker)
{
    const el_backbone *b = step->cpu->shape;
    const size_t rows = step->rows;
    float *out = block_of(step->cpu, h, kind);
    if (kind == Z) {
        const el_region tile = {0, rows, value_index(b, h) * DIM, DIM};
        el_step_project(step, EL_DELTA_Z, tile, out, DIM, worker);
        return;
    }
    const size_t block = kind * b->delta_key_heads + (kind == V ? value_index(b, h) : h.key);
    el_step_project(step, EL_DELTA_QKV, (el_region){0, rows, block * DIM, DIM}, worker->tile[0],
                    DIM, worker);

    /* l2(x) = rms_norm(x) / sqrt(128), with epsilon inside the sum rather than the mean. */
    float gain[DIM];
    for (size_t i = 0; i < DIM; i++)
        gain[i] = kind == Q ? 1.0f / DIM : 1 / sqrtf(DIM);
    for (size_t i = 0; i < step->chunk.piece_count; i++)
        convolve(step, &step->cpu->pieces[i], block, out, worker->tile[0], kind == V ? NULL : gain);
}

static void run_part(const el_step *step, head h, size_t part)
{
    const el_cpu *cpu = step->cpu;
    const size_t parts = cpu->recurrence->parts, size = cpu->recurrence->state_size;
    const size_t value = value_index(cpu->shape, h), column = part * DIM / parts;
    const size_t offset = parts_offset(cpu->shape) + (value * parts + part) * size;
    for (const el_piece *p = cpu->pieces; p < cpu->pieces + step->chunk.piece_count; p++) {
        const size_t at = p->row * DIM, gates = value * cpu->chunk_rows + p->row;
        const el_delta_run run = {.q = block_of(cpu, h, Q) + at,
                                  .k = block_of(cpu, h, K) + at,
                                  .v = block_of(cpu, h, V) + at + column,
                                  .decay = cpu->decay + gates,
                                  .beta = cpu->beta + gates,
                                  .out = block_of(cpu, h, O) + at + column,
                                  .count = p->count};
        cpu->recurrence->run(el_enter_piece(step, p, offset, size), &run);
        el_leave_piece(step, p, offset, size);
    }
}

static void gate_output(const el_step *step, head h)
{
    const el_norm *norm = &step->layer->norm[EL_DELTA_NORM]; /* always an RMSNorm */
    const float *z = block_of(step->cpu, h, Z);
    float *o = block_of(step->cpu, h, O);
    el_region few = {.column = value_index(step->cpu->shape, h) * DIM, .columns = DIM};
    for (; few.row < step->rows; few.row += few.rows, o += few.rows * DIM, z += few.rows * DIM) {
        few.rows = el_min(EL_FEW_ROWS, step->rows - few.row);
        step->kernels->rms_norm_rows(o, norm->weight, few.rows, DIM, (float)norm->epsilon);
        step->kernels->silu_gate(o, o, z, few.rows * DIM);
        el_activations_set(step->kernels, &step->inner, few, o, DIM);
    }
}

/* ---- Sharing out the work ---- */

static void run_whole_head(const el_step *step, size_t key, size_t index)
{
    el_worker *worker = &step->cpu->workers[index];
    head h = {.key = key, .buffer = index};
    make_block(step, h, Q, worker);
    make_block(step, h, K, worker);
    for (; h.member < members(step->cpu->shape); h.member++) {
        make_block(step, h, V, worker);
        for (size_t part = 0; part < step->cpu->recurrence->parts; part++)
            run_part(step, h, part);
        make_block(step, h, Z, worker);
        gate_output(step, h);
    }
}

static size_t blocks_per_head(const el_backbone *b)
{
    return 2 + 2 * members(b);
}

static void make_nth_block(const el_step *step, head h, size_t n, size_t worker)
{
    h.member = n < V ? 0 : (n - V) / 2;
    make_block(step, h, (block_kind)(n < V ? n : V + n % 2), &step->cpu->workers[worker]);
}

/* Whole heads, and then the blocks of one head for each thread. The thread that finishes a head's
 * last block goes on with its recurrence. */
static void head_or_block_task(void *context, size_t task, size_t worker)
{
    const el_step *step = context;
    const el_backbone *b = step->cpu->shape;
    const size_t threads = el_pool_size(step->cpu->pool), whole = b->delta_key_heads - threads;
    if (task < whole) {
        run_whole_head(step, task, worker);
        return;
    }
    const size_t late = (task - whole) / blocks_per_head(b);
    head h = {.key = whole + late, .buffer = threads + late};
    make_nth_block(step, h, (task - whole) % blocks_per_head(b), worker);
    const size_t blocks_done = ++step->cpu->parts_done[h.key];
    if (blocks_done % blocks_per_head(b))
        return;
    for (; h.member < members(b); h.member++) {
        for (size_t part = 0; part < step->cpu->recurrence->parts; part++)
            run_part(step, h, part);
        gate_output(step, h);
    }
}

static void block_task(void *context, size_t task, size_t worker)
{
    const el_step *step = context;
    const size_t keys = step->cpu->shape->delta_key_heads;
    make_nth_block(step, (head){.key = task % keys, .buffer = task % keys}, task / keys, worker);
}

static void part_task(void *context, size_t task, size_t index)
{
    const el_step *step = context;
    const size_t parts = step->cpu->recurrence->parts;
    const size_t value = task / parts, key = value / members(step->cpu->shape);
    const head h = {.key = key, .member = value % members(step->cpu->shape), .buffer = key};
    (void)index;
    run_part(step, h, task % parts);
    const size_t parts_done = ++step->cpu->parts_done[value];
    if (parts_done % parts == 0)
        gate_output(step, h);
}

void el_cpu_deltanet(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    const el_backbone *b = cpu->shape;
    el_step step =
        el_step_begin_in(cpu, pass, layout, layer, EL_MIXER_NORM, EL_DELTA_QKV, EL_DELTA_OUT);
    while (el_step_next(&step)) {
        el_step_norm(&step, compute_gates);
        if (by_whole_heads(cpu)) {
            const size_t late = el_pool_size(cpu->pool);
            el_pool_run(cpu->pool, b->delta_key_heads - late + late * blocks_per_head(b),
                        head_or_block_task, &step);
        } else {
            el_pool_run(cpu->pool, b->delta_key_heads * blocks_per_head(b), block_task, &step);
            el_pool_run(cpu->pool, b->delta_value_heads * cpu->recurrence->parts, part_task, &step);
        }
        el_step_add_residual(&step);
    }
}
