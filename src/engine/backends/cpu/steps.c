#include "engine/backends/cpu/steps.h"

#include "engine/backends/cpu/tiles.h"

/* Enables the activation format that a dense layer takes, if the layer exists. */
static void feed(el_activations *activations, uint8_t *const buffers[EL_ACTIVATION_FORMATS],
                 const el_dense *dense)
{
    if (!dense->matrix.data)
        return;
    activations->data[dense->matrix.format] = buffers[dense->matrix.format];
    activations->width = dense->matrix.columns;
}

el_step el_step_begin(const el_cpu *cpu, const el_cpu_layer *layer, const el_step_buffers *buffers,
                      el_part norm, el_part first, el_part last)
{
    el_step step = {
        .cpu = cpu, .kernels = cpu->kernels, .layer = layer, .norm = norm, .last = last};
    for (el_part part = first; part < last; part++)
        feed(&step.normed, buffers->normed, &layer->dense[part]);
    feed(&step.inner, buffers->inner, &layer->dense[last]);
    return step;
}

el_step el_step_begin_in(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                         el_part norm, el_part first, el_part last)
{
    el_step step = el_step_begin(cpu, &cpu->layers.at[layer], &cpu->buffers, norm, first, last);
    step.index = layer;
    step.chunk = (el_chunk){.cpu = cpu, .pass = pass, .layout = layout};
    return step;
}

bool el_step_next(el_step *step)
{
    if (!el_next_chunk(&step->chunk))
        return false;
    step->rows = step->chunk.rows;
    step->x = step->out = (el_floats){el_row(step->cpu, step->chunk.layout, step->chunk.row),
                                      el_padded(step->cpu->shape->width)};
    return true;
}

/* ---- Sharing out the work ---- */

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
    el_in_tiles(step->cpu, step->rows, el_round_up(columns, EL_PANEL), unit,
                (el_work){call_on_tile, &(call){step, run}});
}

void el_step_rows(const el_step *step, el_tile_fn *run)
{
    el_in_rows(step->cpu, step->rows, (el_work){call_on_tile, &(call){step, run}});
}

/* ---- Norms ---- */

/* NULL if the layer has no norm in this place. */
static const el_norm *norm_of(const el_step *step, bool after)
{
    const el_norm *norm = &step->layer->norm[step->norm];
    return norm->weight && step->layer->shape->post_norm == after ? norm : NULL;
}

static void pre_norm_rows(const void *context, el_region tile, el_worker *worker)
{
    const call *then = context;
    const el_step *step = then->step;
    const el_norm *norm = norm_of(step, false);
    const size_t width = step->normed.width, end = tile.row + tile.rows;
    for (size_t row = tile.row; row < end; row += EL_NORM_ROWS) {
        const el_region few = {
            .row = row, .rows = el_min(EL_NORM_ROWS, end - row), .columns = width};
        const float *x = step->x.first + row * step->x.stride;
        for (size_t r = 0; norm && r < few.rows; r++)
            el_norm_apply(step->kernels, worker->tile[0] + r * width, norm, x + r * step->x.stride);
        el_activations_set(step->kernels, &step->normed, few, norm ? worker->tile[0] : x,
                           norm ? width : step->x.stride);
    }
    if (then->run)
        then->run(step, tile, worker);
}

void el_step_norm(const el_step *step, el_tile_fn *then)
{
    el_in_rows(step->cpu, step->rows, (el_work){pre_norm_rows, &(call){step, then}});
}

static void post_norm_rows(const el_step *step, el_region tile, el_worker *worker)
{
    (void)worker;
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        float *x = step->out.first + row * step->out.stride;
        el_norm_apply(step->kernels, x, &step->layer->norm[step->norm], x);
    }
}

/* ---- Dense layers ---- */

void el_step_project(const el_step *step, el_part part, el_region tile, float *out, size_t stride,
                     el_worker *worker)
{
    const el_dense *dense = &step->layer->dense[part];
    const bool last = part == step->last;
    el_dense_apply(step->kernels, out, stride, last, last ? &step->inner : &step->normed, dense,
                   tile, &worker->matmul);
    if (step->chunk.pass) /* the tower's work is not counted */
        worker->multiply_adds +=
            tile.rows * el_min(tile.columns, dense->matrix.rows - tile.column) * dense->columns;
}

typedef struct {
    const el_step *step;
    el_part part;
    el_floats out;
} projection;

static void project_tile(const void *context, el_region tile, el_worker *worker)
{
    const projection *p = context;
    el_step_project(p->step, p->part, tile, p->out.first + tile.row * p->out.stride + tile.column,
                    p->out.stride, worker);
}

void el_step_project_all(const el_step *step, el_part part, el_floats out)
{
    el_in_tiles(step->cpu, step->rows, step->layer->dense[part].matrix.rows, 0,
                (el_work){project_tile, &(projection){step, part, out}});
}

void el_step_add_residual(const el_step *step)
{
    el_step_project_all(step, step->last, step->out);
    if (norm_of(step, true))
        el_step_rows(step, post_norm_rows);
}
