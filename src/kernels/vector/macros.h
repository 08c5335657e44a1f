/* What every simd.h builds on.
 *
 * A simd.h defines LANES, the vector types vf, vi and vu (float, signed and unsigned 32-bit lanes,
 * which take C's operators), and the same small set of functions on them. The other headers in this
 * folder are kernels written in those terms, which an instruction set's file includes. */
#ifndef EL_VECTOR_MACROS_H
#define EL_VECTOR_MACROS_H

#include "kernels/types.h"

#define INLINE static inline __attribute__((always_inline))

/* A loop that must be unrolled, so that arrays indexed by `i` can live in registers. */
#if defined(__clang__)
#define UNROLLED(i, count) _Pragma("unroll") for (size_t i = 0; i < (count); i++)
#else
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (size_t i = 0; i < (count); i++)
#endif

/* Runs tile(arguments..., first, n) over `count` rows, with constant n: `size`, or less at the end.
 */
#define IN_TILES(count, size, tile, ...)                     \
    do {                                                     \
        size_t first_ = 0;                                   \
        for (; first_ + (size) <= (count); first_ += (size)) \
            tile(__VA_ARGS__, first_, size);                 \
        if ((size) > 4 && first_ + 4 <= (count)) {           \
            tile(__VA_ARGS__, first_, 4);                    \
            first_ += 4;                                     \
        }                                                    \
        if (first_ + 2 <= (count)) {                         \
            tile(__VA_ARGS__, first_, 2);                    \
            first_ += 2;                                     \
        }                                                    \
        if (first_ < (count))                                \
            tile(__VA_ARGS__, first_, 1);                    \
    } while (0)

#endif
