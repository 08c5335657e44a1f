#include "backends/cpu/steps.h"

enum { TILES_PER_THREAD = 4 };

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
    size_t tail; /* the last columns, which go a panel at a time so that the threads end together */
} grid;

static size_t tiles_down(const grid *g)
{
    return el_div_up(g->step->chunk.rows, g->tile_rows);
}

static size_t tiles_before_tail(const grid *g)
{
    return el_div_up(g->columns - g->tail, g->tile_columns);
}

static size_t tile_count(const grid *g)
{
    return tiles_down(g) * (tiles_before_tail(g) + g->tail / EL_PANEL);
}

static el_region tile_of(const grid *g, size_t task)
{
    const size_t row = task % tiles_down(g) * g->tile_rows, across = task / tiles_down(g);
    const size_t rows = el_min(g->tile_rows, g->step->chunk.rows - row);
    const size_t body = g->columns - g->tail, column = across * g->tile_columns;
    if (column < body)
        return (el_region){row, rows, column, el_min(g->tile_columns, body - column)};
    return (el_region){row, rows, body + (across - tiles_before_tail(g)) * EL_PANEL, EL_PANEL};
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
    } cuts[] = {{1, 128}, {1, 64}, {2, 64}, {2, 32}, {4, 32}, {8, 32}, {32, 32}};
    const size_t threads = el_pool_size(step->cpu->pool);
    grid g = {step, run, .columns = columns};
    for (size_t i = 0; i < EL_COUNT(cuts); i++) {
        g.tile_rows = el_round_up(el_div_up(step->chunk.rows, cuts[i].row_parts), EL_ROW_MULTIPLE);
        g.tile_columns = unit ? unit : cuts[i].columns;
        if (threads == 1 || tile_count(&g) >= TILES_PER_THREAD * threads)
            break;
    }
    if (!unit && threads > 1)
        g.tail =
            el_min(columns, threads / tiles_down(&g) * g.tile_columns / 2 / EL_PANEL * EL_PANEL);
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
    const size_t wanted = 2 * TILES_PER_THREAD * el_pool_size(step->cpu->pool);
    const size_t rows = el_div_up(step->chunk.rows, wanted);
    grid g = {step, then, 1, el_round_up(rows, rows > 4 ? EL_ROW_MULTIPLE : 2), 1};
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
