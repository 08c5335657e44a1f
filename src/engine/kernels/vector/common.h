/* The part of simd.h that is the same for all vector widths. Define LANES first. */
#include "engine/kernels/vector/macros.h"

typedef float vf __attribute__((vector_size(LANES * 4)));
typedef int32_t vi __attribute__((vector_size(LANES * 4)));
typedef uint32_t vu __attribute__((vector_size(LANES * 4)));
typedef uint32_t unaligned_vu __attribute__((vector_size(LANES * 4), aligned(1), may_alias));
typedef float unaligned_vf __attribute__((vector_size(LANES * 4), aligned(1), may_alias));

INLINE vu vu_load(const void *from)
{
    return *(const unaligned_vu *)from;
}

INLINE void vu_store(void *to, vu x)
{
    *(unaligned_vu *)to = x;
}

INLINE vf vf_load(const float *from)
{
    return *(const unaligned_vf *)from;
}

INLINE void vf_store(float *to, vf x)
{
    *(unaligned_vf *)to = x;
}

INLINE vf vf_set(float value)
{
    return value -
           (vf){0}; /* unlike adding zero, this is exact for every value, and costs nothing */
}

/* The four bytes at `from`, in every lane. */
INLINE vi vi_broadcast(const void *from)
{
    int32_t value;
    memcpy(&value, from, sizeof value);
    return value + (vi){0};
}

INLINE vf vf_from_bits(vu bits)
{
    return (vf)bits;
}

INLINE vf vf_from_int(vi x)
{
    return __builtin_convertvector(x, vf);
}

INLINE vi vi_truncate(vf x)
{
    return __builtin_convertvector(x, vi);
}

/* `mask` is the result of a comparison. */
INLINE vf vf_select(vi mask, vf yes, vf no)
{
    return (vf)((mask & (vi)yes) | (~mask & (vi)no));
}

/* The bits of |x|. They order as the numbers do, with NaN above all, so a maximum keeps it. */
INLINE vi vi_magnitude(vf x)
{
    return (vi)x & 0x7FFFFFFF;
}
