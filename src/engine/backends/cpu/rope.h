/* Rotary positions. */
#ifndef EL_ROPE_H
#define EL_ROPE_H

#include "engine/backends/cpu/model.h"

/* Fills rows of a table, which holds size / 2 cosines and then as many sines for each position. */
void el_rope_fill(float *table, size_t first, size_t end, size_t size, float base);

/* Turns the pairs (a[j * step], b[j * step]) by a row of such a table. */
static inline void el_rope_pairs(float *restrict a, float *restrict b, size_t step,
                                 const float *cosine, size_t half)
{
    const float *sine = cosine + half;
    for (size_t j = 0; j < half; j++) {
        const float first = a[j * step], second = b[j * step];
        a[j * step] = first * cosine[j] - second * sine[j];
        b[j * step] = second * cosine[j] + first * sine[j];
    }
}

/* Makes the backbone's table cover the positions below `count`. */
bool el_rope_reserve(el_cpu *cpu, size_t count, el_error *err);

/* Turns one head of a query or key, for a token of the prompt that has these grids. */
void el_apply_rope(const el_cpu *cpu, float *head, el_grids grids, size_t token);

#endif
