#include "backends/cpu/rotary.h"

#include <math.h>

bool el_rotary_reserve(el_cpu *cpu, size_t count, el_error *err)
{
    const size_t size = cpu->shape->rotary_dim, half = size / 2;
    if (count <= cpu->rotary_positions)
        return true;
    if (!el_reserve(&cpu->rotary, &cpu->rotary_capacity, count, size * sizeof(float)))
        return el_fail_memory(err);
    for (size_t j = 0; j < half; j++) {
        /* Each step is rounded to 32 bits, as in transformers: far into a prompt, that shows. */
        const float exponent = (float)(2 * j) / (float)size;
        const float frequency = 1 / (float)pow((double)cpu->shape->rope_base, (double)exponent);
        for (size_t position = cpu->rotary_positions; position < count; position++) {
            const float angle = (float)position * frequency;
            cpu->rotary[position * size + j] = cosf(angle);
            cpu->rotary[position * size + half + j] = sinf(angle);
        }
    }
    cpu->rotary_positions = count;
    return true;
}

static inline void turn(float *restrict a, float *restrict b, size_t step, const float *cosine,
                        size_t half)
{
    const float *sine = cosine + half;
    for (size_t j = 0; j < half; j++) {
        const float first = a[j * step], second = b[j * step];
        a[j * step] = first * cosine[j] - second * sine[j];
        b[j * step] = second * cosine[j] + first * sine[j];
    }
}

void el_rotate(const el_cpu *cpu, float *head, size_t position)
{
    const size_t half = cpu->shape->rotary_dim / 2;
    const float *cosine = cpu->rotary + position * 2 * half;
    if (cpu->shape->adjacent_rotary)
        turn(head, head + 1, 2, cosine, half);
    else
        turn(head, head + half, 1, cosine, half);
}
