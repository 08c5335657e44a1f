#include "engine/backends/cpu/steps.h"

#include "engine/backends/cpu/tiles.h"

el_step el_step_begin(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                      el_part norm, el_part first, el_part last)
{
    const el_matrix *matrix = cpu->layers[layer].matrix;
    el_step step = {.chunk = {cpu, pass, layout},
                    .cpu = cpu,
                    .kernels = cpu->kernels,
                    .layer = layer,
                    .matrix = matrix,
                    .floats = cpu->layers[layer].floats,
                    .normed.width = cpu->shape->width,
                    .inner.width = matrix[last].columns,
                    .norm = norm,
                    .last = last};
    for (el_part part = first; part < last; part++)
        step.normed.data[matrix[part].format] = cpu->normed[matrix[part].format];
    step.inner.data[matrix[last].format] = cpu->inner[matrix[last].format];
    return step;
}

typedef struct {
    const el_step *step;
    el_tile_fn *run;
} call;

static void call_on_tile(const void *context, el_region tile, el_worker *worker)
{
    const call *c = context;
    c->run(c->step, tile, worker);
}

void el_step_tiles(const el_step *step, size_t columns, size_t unit, el_tile_fn *run)
{
    el_in_tiles(step->cpu, step->chunk.rows, columns, unit,
                (el_work){call_on_tile, &(call){step, run}});
}

static void norm_rows(const void *context, el_region tile, el_worker *w)
{
    const call *then = context;
    const el_step *step = then->step;
    const el_backbone *b = step->cpu->shape;
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        const float *x = el_row(step->cpu, step->chunk.layout, step->chunk.row + row);
        step->kernels->rms_norm(w->tile[0], x, step->floats[step->norm], b->width, b->epsilon);
        el_activations_set(step->kernels, &step->normed, row, 0, w->tile[0], b->width);
    }
    if (then->run)
        then->run(step, tile, w);
}

void el_step_norm(const el_step *step, el_tile_fn *then)
{
    el_in_rows(step->cpu, step->chunk.rows, (el_work){norm_rows, &(call){step, then}});
}

static void multiply(const el_step *step, float *out, size_t stride, const el_activations *input,
                     el_part part, el_region tile, el_worker *worker)
{
    const el_matrix *matrix = &step->matrix[part];
    el_matmul(step->kernels, out, stride, part == step->last, input, matrix, tile, &worker->matmul);
    worker->multiply_adds +=
        tile.rows * el_min(tile.columns, matrix->rows - tile.column) * matrix->columns;
}

void el_step_project(const el_step *step, el_part part, el_region tile, float *out, size_t stride,
                     el_worker *worker)
{
    multiply(step, out, stride, &step->normed, part, tile, worker);
}

static void add_tile(const el_step *step, el_region tile, el_worker *worker)
{
    float *x = el_row(step->cpu, step->chunk.layout, step->chunk.row + tile.row) + tile.column;
    multiply(step, x, el_padded(step->cpu->shape->width), &step->inner, step->last, tile, worker);
}

void el_step_add_to_x(const el_step *step)
{
    el_step_tiles(step, step->cpu->shape->width, 0, add_tile);
}
