/* One lane in plain C: as much of simd.h as vector/unpack.h needs. */
#include "engine/kernels/vector/macros.h"

enum { LANES = 1 };
typedef float vf;
typedef int32_t vi;
typedef uint32_t vu;

INLINE vu vu_load(const void *from)
{
    vu x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void vu_store(void *to, vu x)
{
    memcpy(to, &x, sizeof x);
}

INLINE vf vf_load(const float *from)
{
    return *from;
}

INLINE void vf_store(float *to, vf x)
{
    *to = x;
}

INLINE vf vf_set(float value)
{
    return value;
}

INLINE vf vf_from_bits(vu bits)
{
    return el_float_from_bits(bits);
}

INLINE vf vf_from_int(vi x)
{
    return (float)x;
}

/* From the low 16 bits of each lane. */
INLINE vf vf_from_f16(vu x)
{
    return el_from_f16((uint16_t)x);
}

/* 16 bits for each lane. */
INLINE vu vu_load_16(const void *from)
{
    uint16_t x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE vf vf_load_f16(const void *from)
{
    return vf_from_f16(vu_load_16(from));
}

/* Replaces every byte, which is below 16, by that entry of the table. */
INLINE vu vu_look_up(const uint8_t table[16], vu x)
{
    return (vu)table[x & 15] | (vu)table[x >> 8 & 15] << 8 | (vu)table[x >> 16 & 15] << 16 |
           (vu)table[x >> 24 & 15] << 24;
}

INLINE vu vu_gather(const uint32_t *table, vu index)
{
    return table[index];
}
