/* Running a head's parts. */
#include "engine/families/head.h"

enum { CHUNK_ROWS = 16 * EL_ROW_MULTIPLE, TILE_COLUMNS = 2 * EL_PANEL };

el_head_run el_head_run_begin(el_compute compute)
{
    el_head_run run = {.kernels = *compute.kernels, .pool = compute.pool};
    /* A head's sizes need not be multiples of 32, and only plain C's norms take any. */
    el_fill_scalar_mixers(&run.kernels);
    run.kernels.add = compute.kernels->add;
    return run;
}

float *el_rows(el_head_run *run, size_t rows, size_t width)
{
    float *values = run->failed ? NULL : el_arena_new(&run->arena, rows * width, sizeof *values);
    run->failed = !values;
    return values;
}

double el_dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * (double)b[i];
    return sum;
}

void el_normalise(const el_head_run *run, float *out, const el_norm *norm, const float *x)
{
    el_norm_apply(&run->kernels, out, norm, x);
}

void el_gelu(const el_head_run *run, float *x, size_t count)
{
    if (!run->failed)
        run->kernels.activate[EL_GELU](x, x, count);
}

/* ---- Dense layers ---- */

typedef struct {
    _Alignas(64) el_matmul_scratch matmul;
    float tile[CHUNK_ROWS][TILE_COLUMNS];
} scratch;

/* A chunk of rows. */
typedef struct {
    const el_kernels *kernels;
    const el_dense *dense;
    const el_norm *norm;
    const float *x;
    float *out;
    size_t rows;
    el_activations input;
    scratch *workers;
} matmul;

/* Activations in float32 are the values themselves, and the padding stays zero. */
static void input_task(void *context, size_t row, size_t worker)
{
    const matmul *p = context;
    const float *x = p->x + row * p->dense->columns;
    float *in = (void *)(p->input.data[EL_ACTIVATIONS_F32] +
                         row * el_activations_stride(EL_ACTIVATIONS_F32, p->input.width));
    (void)worker;
    if (p->norm)
        el_norm_apply(p->kernels, in, p->norm, x);
    else
        memcpy(in, x, p->dense->columns * sizeof *x);
}

static void matmul_task(void *context, size_t task, size_t worker)
{
    const matmul *p = context;
    const el_matrix *matrix = &p->dense->matrix;
    const size_t first = task * TILE_COLUMNS, count = el_min(TILE_COLUMNS, matrix->rows - first);
    scratch *worker_scratch = &p->workers[worker];
    el_dense_apply(p->kernels, *worker_scratch->tile, TILE_COLUMNS, false, &p->input, p->dense,
                   (el_region){0, p->rows, first, el_round_up(count, EL_PANEL)},
                   &worker_scratch->matmul);
    for (size_t row = 0; row < p->rows; row++)
        for (size_t i = 0; i < count; i++)
            p->out[row * matrix->rows + first + i] += worker_scratch->tile[row][i];
}

void el_add_dense(el_head_run *run, float *out, const el_dense *dense, const el_norm *norm,
                  const float *x, size_t rows)
{
    el_pool *pool = run->pool;
    const size_t width = dense->matrix.columns, workers = el_pool_size(pool) * sizeof(scratch);
    el_pages pages;
    run->failed =
        run->failed ||
        !el_pages_alloc(&pages, workers + el_min(rows, CHUNK_ROWS) *
                                              el_activations_stride(EL_ACTIVATIONS_F32, width));
    if (run->failed)
        return;
    matmul p = {.kernels = &run->kernels,
                .dense = dense,
                .norm = norm,
                .input.width = width,
                .workers = pages.data};
    p.input.data[EL_ACTIVATIONS_F32] = (uint8_t *)pages.data + workers;
    for (size_t row = 0; row < rows; row += p.rows) {
        p.rows = el_min(CHUNK_ROWS, rows - row);
        p.x = x + row * dense->columns;
        p.out = out + row * dense->matrix.rows;
        el_pool_run(pool, p.rows, input_task, &p);
        el_pool_run(pool, el_div_up(dense->matrix.rows, TILE_COLUMNS), matmul_task, &p);
    }
    el_pages_free(&pages);
}

float *el_apply(el_head_run *run, const el_dense *dense, const el_norm *norm, const float *x,
                size_t rows)
{
    float *out = el_rows(run, rows, dense->matrix.rows);
    el_add_dense(run, out, dense, norm, x, rows);
    return out;
}
