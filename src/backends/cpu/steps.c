#include "backends/cpu/steps.h"

enum {
    TILES_PER_THREAD = 8, /* so that a slow core holds the others up for little */
    NORM_ROWS = 6
};

el_step el_step_begin(const el_cpu *cpu, const el_pass *pass, const el_layout *layout, size_t layer,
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
        step.normed.data[matrix[part].form] = cpu->normed[matrix[part].form];
    step.inner.data[matrix[last].form] = cpu->inner[matrix[last].form];
    return step;
}

typedef struct {
    const el_step *step;
    el_tile_fn *run;
    size_t columns, tile_rows, tile_columns;
} grid;

static size_t tile_count(const grid *g)
{
    return el_div_up(g->step->chunk.rows, g->tile_rows) * el_div_up(g->columns, g->tile_columns);
}

static el_region tile_of(const grid *g, size_t task)
{
    const size_t rows = g->step->chunk.rows, down = el_div_up(rows, g->tile_rows);
    const size_t row = task % down * g->tile_rows, column = task / down * g->tile_columns;
    return (el_region){row, el_min(g->tile_rows, rows - row), column,
                       el_min(g->tile_columns, g->columns - column)};
}

static void tile_task(void *context, size_t task, size_t worker)
{
    const grid *g = context;
    g->run(g->step, tile_of(g, task), &g->step->cpu->workers[worker]);
}

void el_step_tiles(const el_step *step, size_t columns, size_t unit, el_tile_fn *run)
{
    /* From the largest down. Fewer rows unpack the weights more often, and fewer columns fetch the
     * activations more often. */
    static const struct {
        size_t row_parts, columns;
    } cuts[] = {{1, 128}, {1, 64}, {2, 64}, {2, 32}, {4, 32}, {8, 32}, {16, 32}};
    const size_t threads = el_pool_size(step->cpu->pool);
    grid g = {step, run, .columns = columns};
    for (size_t i = 0; i < EL_COUNT(cuts); i++) {
        g.tile_rows = el_round_up(el_div_up(step->chunk.rows, cuts[i].row_parts), EL_ROW_MULTIPLE);
        g.tile_columns = unit ? unit : cuts[i].columns;
        if (threads == 1 || tile_count(&g) >= TILES_PER_THREAD * threads)
            break;
    }
    el_pool_run(step->cpu->pool, tile_count(&g), tile_task, &g);
}

static void norm_task(void *context, size_t task, size_t worker)
{
    const grid *g = context;
    const el_step *step = g->step;
    const el_backbone *b = step->cpu->shape;
    const el_region tile = tile_of(g, task);
    el_worker *w = &step->cpu->workers[worker];
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        const float *x = el_row(step->cpu, step->chunk.layout, step->chunk.row + row);
        step->kernels->rms_norm(w->tile[0], x, step->floats[step->norm], b->width, b->epsilon);
        el_input_set(step->kernels, &step->normed, row, 0, w->tile[0], b->width);
    }
    if (g->run)
        g->run(step, tile, w);
}

void el_step_norm(const el_step *step, el_tile_fn *then)
{
    const size_t wanted = TILES_PER_THREAD * el_pool_size(step->cpu->pool);
    grid g = {step, then, 1, el_round_up(el_div_up(step->chunk.rows, wanted), NORM_ROWS), 1};
    el_pool_run(step->cpu->pool, tile_count(&g), norm_task, &g);
}

static void multiply(const el_step *step, float *out, size_t stride, const el_input *input,
                     el_part part, el_region tile, el_worker *worker)
{
    const el_matrix *matrix = &step->matrix[part];
    el_multiply(step->kernels, out, stride, part == step->last, input, matrix, tile,
                &worker->product);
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
