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

bool el_rope_open(el_cpu *cpu, el_error *err)
{
    const el_layers *layers = &cpu->shape->layers;
    cpu->rope_tables = el_new(layers->count, sizeof *cpu->rope_tables);
    if (!cpu->rope_tables)
        return el_fail_memory(err);
    for (size_t i = 0; i < layers->count; i++) {
        const float base = layers->at[i].rope_base;
        if (base == 0)
            continue;
        size_t table = 0;
        while (table < cpu->rope_table_count && cpu->rope_tables[table].base != base)
            table++;
        cpu->rope_table_count = el_max(cpu->rope_table_count, table + 1);
        cpu->rope_tables[table].base = base;
        cpu->layers.at[i].rope = &cpu->rope_tables[table];
    }
    return true;
}

void el_rope_close(el_cpu *cpu)
{
    for (size_t i = 0; i < cpu->rope_table_count; i++)
        free(cpu->rope_tables[i].rows);
    free(cpu->rope_tables);
}

bool el_rope_reserve(el_cpu *cpu, size_t count, el_error *err)
{
    const size_t size = cpu->shape->rope_dim;
    for (el_rope_table *t = cpu->rope_tables; t < cpu->rope_tables + cpu->rope_table_count; t++) {
        if (count <= t->positions)
            continue;
        if (!el_reserve(&t->rows, &t->capacity, count, size * sizeof(float)))
            return el_fail_memory(err);
        el_rope_fill(t->rows, t->positions, count, size, t->base);
        t->positions = count;
    }
    return true;
}

void el_apply_rope(const el_backbone *b, const el_rope_table *table, float *head, el_grids grids,
                   size_t token)
{
    const size_t size = b->rope_dim, half = size / 2;
    const el_position at = el_position_of(b->mrope ? grids : (el_grids){0}, token);
    float mixed[EL_MAX_HEAD_DIM];
    const float *angles = table->rows + at.axes[0] * size;
    if (at.axes[1] != at.axes[0] || at.axes[2] != at.axes[0]) {
        for (size_t j = 0; j < half; j++) { /* M-RoPE: pair j goes with axis j % 3 */
            const float *of_axis = table->rows + at.axes[j % 3] * size;
            mixed[j] = of_axis[j];
            mixed[half + j] = of_axis[half + j];
        }
        angles = mixed;
    }
    if (b->storage.interleaved_rope)
        el_rope_pairs(head, head + 1, 2, angles, half);
    else
        el_rope_pairs(head, head + half, 1, angles, half);
}
