/* What every simd.h builds on.
 *
 * A simd.h defines LANES, the vector types vf, vi and vu (float, signed and unsigned 32-bit lanes,
 * which take C's operators), and the same small set of functions on them. The other headers in this
 * folder are kernels written in those terms, which an instruction set's file includes. */
#ifndef EL_VECTOR_MACROS_H
#define EL_VECTOR_MACROS_H

#include "engine/kernels/types.h"

#define INLINE static inline __attribute__((always_inline))

/* A loop that must be unrolled, so that arrays indexed by `i` can live in registers. Its count
 * may be known only after inlining; clang's plain "unroll" acts before that, at a third the speed.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared here */
#if defined(EL_KEEP_LOOPS)
#define UNROLLED(i, count) for (size_t i = 0; i < (count); i++)
#elif defined(__clang__)
#define UNROLLED(i, count) _Pragma("clang loop unroll(full)") for (size_t i = 0; i < (count); i++)
#else
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (size_t i = 0; i < (count); i++)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* Runs tile(arguments..., first, n) over `count` rows, with constant n: `size`, or less at the end.
 */
#define IN_TILES(count, size, tile, ...)                               \
    do {                                                               \
        const size_t rest_ = (count) % (size), whole_ = (count)-rest_; \
        for (size_t first_ = 0; first_ < whole_; first_ += (size))     \
            tile(__VA_ARGS__, first_, size);                           \
        if (rest_ & 4)                                                 \
            tile(__VA_ARGS__, whole_, 4);                              \
        if (rest_ & 2)                                                 \
            tile(__VA_ARGS__, whole_ + (rest_ & 4), 2);                \
        if (rest_ & 1)                                                 \
            tile(__VA_ARGS__, whole_ + (rest_ & 6), 1);                \
    } while (0)

#endif
