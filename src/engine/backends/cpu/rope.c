#include "engine/backends/cpu/rope.h"

#include <math.h>

void el_rope_fill(float *table, size_t first, size_t end, size_t size, float base)
{
    for (size_t j = 0, half = size / 2; j < half; j++) {
        /* Each step is rounded to 32 bits, as in transformers: far into a prompt, that shows. */
        const float exponent = (float)(2 * j) / (float)size;
        const float frequency = 1 / (float)pow((double)base, (double)exponent);
        for (size_t position = first; position < end; position++) {
            const float angle = (float)position * frequency;
            table[position * size + j] = cosf(angle);
            table[position * size + half + j] = sinf(angle);
        }
    }
}

bool el_rope_reserve(el_cpu *cpu, size_t count, el_error *err)
{
    const size_t size = cpu->shape->rope_dim;
    if (count <= cpu->rope_positions)
        return true;
    if (!el_reserve(&cpu->rope, &cpu->rope_capacity, count, size * sizeof(float)))
        return el_fail_memory(err);
    el_rope_fill(cpu->rope, cpu->rope_positions, count, size, cpu->shape->rope_base);
    cpu->rope_positions = count;
    return true;
}

void el_apply_rope(const el_cpu *cpu, float *head, el_grids grids, size_t token)
{
    const size_t size = cpu->shape->rope_dim, half = size / 2;
    const el_position at = el_position_of(cpu->shape->mrope ? grids : (el_grids){0}, token);
    float mixed[EL_MAX_HEAD_DIM];
    const float *angles = cpu->rope + at.axes[0] * size;
    if (at.axes[1] != at.axes[0] || at.axes[2] != at.axes[0]) {
        for (size_t j = 0; j < half; j++) { /* the pairs take turns among the axes */
            const float *own = cpu->rope + at.axes[j % 3] * size;
            mixed[j] = own[j];
            mixed[half + j] = own[half + j];
        }
        angles = mixed;
    }
    if (cpu->shape->interleaved_rope)
        el_rope_pairs(head, head + 1, 2, angles, half);
    else
        el_rope_pairs(head, head + half, 1, angles, half);
}
