/* LFM2's gated short convolution. With u = norm(x), for each channel:
 *
 *     b, c, h = in . u;   v = b * h;   x += out . (c * (w0 v[t-2] + w1 v[t-1] + w2 v[t]))
 *
 * A task takes a block of channels through a whole chunk. */
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/state.h"

enum { HISTORY = EL_SHORT_TAPS - 1, WIDEST_BLOCK = EL_MAX_HEAD_DIM / 2 };

static size_t block_width(const el_cpu *cpu)
{
    return 4 * el_pool_size(cpu->pool) * WIDEST_BLOCK <= cpu->shape->width ? WIDEST_BLOCK
                                                                           : EL_PANEL;
}

static void block_task(void *context, size_t task, size_t index)
{
    const el_step *step = context;
    const size_t width = step->cpu->shape->width, first = task * block_width(step->cpu);
    const size_t n = el_min(block_width(step->cpu), width - first), rows = step->rows;
    const size_t offset = first * HISTORY * sizeof(float), size = n * HISTORY * sizeof(float);
    const float *taps = step->layer->floats[EL_SHORT_KERNEL] + first * EL_SHORT_TAPS;
    el_worker *worker = &step->cpu->workers[index];
    float *b = worker->tile[0], *h = b + rows * n, *c = worker->tile[1];

    el_step_project(step, EL_SHORT_IN, (el_region){0, rows, first, n}, b, n, worker);
    el_step_project(step, EL_SHORT_IN, (el_region){0, rows, width + first, n}, c, n, worker);
    el_step_project(step, EL_SHORT_IN, (el_region){0, rows, 2 * width + first, n}, h, n, worker);
    for (const el_piece *p = step->cpu->pieces; p < step->cpu->pieces + step->chunk.piece_count;
         p++) {
        float(*before)[HISTORY] = el_enter_piece(step, p, offset, size);
        for (size_t r = p->row; r < p->row + p->count; r++) {
            for (size_t i = 0; i < n; i++) {
                const float v = b[r * n + i] * h[r * n + i], *w = taps + i * EL_SHORT_TAPS;
                c[r * n + i] *= w[0] * before[i][0] + w[1] * before[i][1] + w[2] * v;
                before[i][0] = before[i][1];
                before[i][1] = v;
            }
        }
        el_leave_piece(step, p, offset, size);
    }
    el_activations_set(step->kernels, &step->inner, (el_region){0, rows, first, n}, c, n);
}

void el_cpu_short_conv(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    el_step step =
        el_step_begin_in(cpu, pass, layout, layer, EL_MIXER_NORM, EL_SHORT_IN, EL_SHORT_OUT);
    while (el_step_next(&step)) {
        el_step_norm(&step, NULL);
        el_pool_run(cpu->pool, el_div_up(cpu->shape->width, block_width(cpu)), block_task, &step);
        el_step_add_residual(&step);
    }
}
