/* Transposing words, over an instruction set's simd.h. */
#ifndef EL_VECTOR_TRANSPOSE_H
#define EL_VECTOR_TRANSPOSE_H

#include <stddef.h>
#include <stdint.h>

/* A square of LANES by LANES words. Strides count words. */
INLINE void transpose_square(void *to, size_t to_stride, const void *from, size_t from_stride)
{
    vu rows[LANES], zipped[LANES];
    UNROLLED (i, LANES)
        rows[i] = vu_load((const uint32_t *)from + i * from_stride);
    /* Each perfect shuffle rotates the bits of (row, lane) by one. */
    UNROLLED (round, (size_t)__builtin_ctz(LANES)) {
        UNROLLED (i, LANES / 2)
            vu_zip(&zipped[2 * i], rows[i], rows[LANES / 2 + i]);
        UNROLLED (i, LANES)
            rows[i] = zipped[i];
    }
    UNROLLED (i, LANES)
        vu_store((uint32_t *)to + i * to_stride, rows[i]);
}

#endif
