/* x += down . (silu(gate . u) * (up . u)),  where u = norm(x) */
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/steps.h"

static void gate_tile(const el_step *step, el_region tile, el_worker *worker)
{
    float *gate = worker->tile[0], *up = worker->tile[1];
    el_step_project(step, EL_FFN_GATE, tile, gate, tile.columns, worker);
    el_step_project(step, EL_FFN_UP, tile, up, tile.columns, worker);
    for (size_t r = 0; r < tile.rows; r++, gate += tile.columns, up += tile.columns) {
        step->kernels->silu_gate(up, up, gate, tile.columns);
        el_activations_set(step->kernels, &step->inner, tile.row + r, tile.column, up,
                           tile.columns);
    }
}

void el_cpu_feed_forward(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    el_step step = el_step_begin(cpu, pass, layout, layer, EL_FFN_NORM, EL_FFN_GATE, EL_FFN_DOWN);
    while (el_next_chunk(&step.chunk)) {
        el_step_norm(&step, NULL);
        el_step_tiles(&step, cpu->shape->ffn_width, 0, gate_tile);
        el_step_add_to_x(&step);
    }
}
