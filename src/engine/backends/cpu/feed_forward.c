/* The feed-forward half of a layer. With u = norm(x):
 *
 *     gated, as in SwiGLU:   x += down(activation(gate(u)) * up(u))
 *     plain:                 x += down(activation(up(u)))
 *
 * A task takes a tile of columns as far as the input of `down`. */
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/steps.h"

static void activate_tile(const el_step *step, el_region tile, el_worker *worker)
{
    const el_activation activation = step->layer->shape->activation;
    const bool gated = el_has_part(step->layer->shape, EL_FFN_GATE);
    float *gate = worker->tile[0], *up = worker->tile[1];
    if (gated)
        el_step_project(step, EL_FFN_GATE, tile, gate, tile.columns, worker);
    el_step_project(step, EL_FFN_UP, tile, up, tile.columns, worker);
    for (size_t r = 0; r < tile.rows; r += EL_FEW_ROWS) {
        const el_region few = {tile.row + r, el_min(EL_FEW_ROWS, tile.rows - r), tile.column,
                               tile.columns};
        const size_t at = r * tile.columns, count = few.rows * tile.columns;
        if (gated)
            el_apply_gate(step->kernels, activation, up + at, gate + at, count);
        else
            step->kernels->activate[activation](up + at, up + at, count);
        el_activations_set(step->kernels, &step->inner, few, up + at, tile.columns);
    }
}

void el_step_feed_forward(const el_step *step)
{
    el_step_norm(step, NULL);
    el_step_tiles(step, step->inner.width, 0, activate_tile);
    el_step_add_residual(step);
}

void el_cpu_feed_forward(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    el_step step =
        el_step_begin_in(cpu, pass, layout, layer, EL_FFN_NORM, EL_FFN_GATE, EL_FFN_DOWN);
    while (el_step_next(&step))
        el_step_feed_forward(&step);
}
