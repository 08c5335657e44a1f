/* Numbers in 16 bits, two to a word, for a simd.h that has
 *
 *     vi vi_dot2(vi sum, vu a, vi b)
 *
 * which adds two products of signed 16-bit numbers to each lane. Where a word holds two elements of
 * one row, they are i and i + LANES of a run of 2 * LANES. */
#ifndef EL_VECTOR_PAIRS_H
#define EL_VECTOR_PAIRS_H

#include "engine/kernels/kernels.h"

#define LARGEST_WORD 32767.0f

INLINE vu pair_up(vf low, vf high)
{
    return ((vu)vi_round(low) & 0xFFFF) | (vu)vi_round(high) << 16;
}

/* The larger of two lower bounds on a scale. It keeps a NaN in `second`. */
INLINE vf scale_for(vf first, vf second)
{
    return vf_max(vf_max(first, vf_set(EL_SMALLEST_SCALED)), second);
}

/* The element in the low half of a row's word. */
INLINE size_t low_element_of(size_t word)
{
    return word + word / LANES * LANES;
}

/* Regroups a run of two rows, so that a word holds one element of both. */
INLINE void pair_rows(uint32_t out[2 * LANES], vu even, vu odd)
{
    vu_store(out, (even & 0xFFFF) | odd << 16);
    vu_store(out + LANES, even >> 16 | (odd & 0xFFFF0000u));
}

#endif
