/* Rotary position embeddings (RoPE). */
#ifndef EL_ROPE_H
#define EL_ROPE_H

#include "engine/backends/cpu/model.h"

/* Fills rows of a table, which holds size / 2 cosines and then as many sines for each position. */
void el_rope_fill(float *table, size_t first, size_t end, size_t size, float base);

/* Rotates the pairs (a[j * step], b[j * step]) by a row of such a table. */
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

/* Gives each of the backbone's layers the table for its base, which is empty at first. */
bool el_rope_open(el_cpu *cpu, el_error *err);
void el_rope_close(el_cpu *cpu);

/* Makes those tables cover the positions below `count`. */
bool el_rope_reserve(el_cpu *cpu, size_t count, el_error *err);

/* Rotates one head of a query or key, for a token of the prompt that has these grids. */
void el_apply_rope(const el_backbone *backbone, const el_rope_table *table, float *head,
                   el_grids grids, size_t token);

#endif
