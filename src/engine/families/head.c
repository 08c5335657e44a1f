/* Running a head's parts. */
#include "engine/families/head.h"

#include <math.h>

enum { CHUNK_ROWS = 16 * EL_ROW_MULTIPLE, TILE_COLUMNS = 2 * EL_PANEL };

#define NORM_EPSILON 1e-5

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

void el_normalise(float *out, const el_norm *norm, const float *x)
{
    double mean = 0, squares = 0;
    for (size_t i = 0; i < norm->size; i++)
        mean += x[i];
    mean /= (double)norm->size;
    for (size_t i = 0; i < norm->size; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    const double scale = 1 / sqrt(squares / (double)norm->size + NORM_EPSILON);
    for (size_t i = 0; i < norm->size; i++)
        out[i] = (float)((x[i] - mean) * scale) * norm->gain[i] + norm->bias[i];
}

void el_gelu(const el_head_run *run, float *x, size_t count)
{
    for (size_t i = 0; !run->failed && i < count; i++)
        x[i] *= (1 + erff(x[i] * (float)M_SQRT1_2)) / 2;
}

/* ---- Products ---- */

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
        el_normalise(in, p->norm, x);
    else
        memcpy(in, x, p->dense->columns * sizeof *x);
}

static void matmul_task(void *context, size_t task, size_t worker)
{
    const matmul *p = context;
    const el_matrix *matrix = &p->dense->matrix;
    const size_t first = task * TILE_COLUMNS, count = el_min(TILE_COLUMNS, matrix->rows - first);
    scratch *own = &p->workers[worker];
    el_matmul(p->kernels, *own->tile, TILE_COLUMNS, false, &p->input, matrix,
              (el_region){0, p->rows, first, el_round_up(count, EL_PANEL)}, &own->matmul);
    for (size_t row = 0; row < p->rows; row++)
        for (size_t i = 0; i < count; i++)
            p->out[row * matrix->rows + first + i] +=
                own->tile[row][i] + (p->dense->bias ? p->dense->bias[first + i] : 0);
}

void el_add_dense(el_head_run *run, float *out, const el_dense *dense, const el_norm *norm,
                  const float *x, size_t rows)
{
    el_pool *pool = run->compute.pool;
    const size_t width = dense->matrix.columns, workers = el_pool_size(pool) * sizeof(scratch);
    el_pages pages;
    run->failed =
        run->failed ||
        !el_pages_alloc(&pages, workers + el_min(rows, CHUNK_ROWS) *
                                              el_activations_stride(EL_ACTIVATIONS_F32, width));
    if (run->failed)
        return;
    matmul p = {run->compute.kernels, dense, norm, .input.width = width, .workers = pages.data};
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
