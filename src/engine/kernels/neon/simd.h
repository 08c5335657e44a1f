/* Four lanes: Arm's NEON. avx2/simd.h documents the functions. */
#include <arm_neon.h>

#define LANES ((size_t)4)
enum { FLOAT_ROWS = 8 };

#include "engine/kernels/panel.h"
#include "engine/kernels/vector/common.h"

INLINE vf vf_fma(vf a, vf b, vf c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vf vf_max(vf a, vf b)
{
    return vmaxq_f32(a, b);
}

INLINE vf vf_min(vf a, vf b)
{
    return vminq_f32(a, b);
}

INLINE float vf_sum(vf x)
{
    return vaddvq_f32(x);
}

INLINE vi vi_max(vi a, vi b)
{
    return vmaxq_s32(a, b);
}

INLINE int32_t vi_largest(vi x)
{
    return vmaxvq_s32(x);
}

INLINE vi vi_round(vf x)
{
    return vcvtnq_s32_f32(x);
}

INLINE vf vf_from_f16(vu x)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32(x)));
}

/* 16 bits for each lane. */
INLINE vu vu_load_16(const void *from)
{
    return vmovl_u16(vld1_u16(from));
}

INLINE vf vf_load_f16(const void *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

INLINE void vf_store_f16(void *to, vf x)
{
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}

INLINE vu vu_look_up(const uint8_t table[16], vu x)
{
    return (vu)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)x);
}

INLINE vu vu_gather(const uint32_t *table, vu index)
{
    return (vu){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

INLINE void vu_zip(vu out[2], vu a, vu b)
{
    out[0] = vzip1q_u32(a, b);
    out[1] = vzip2q_u32(a, b);
}

INLINE void vi_store_q8(el_q8_block *block, const vi values[8])
{
    UNROLLED (half, 2) {
        const vi *v = values + 4 * half;
        const int8x16_t bytes =
            vcombine_s8(vqmovn_s16(vcombine_s16(vqmovn_s32(v[0]), vqmovn_s32(v[1]))),
                        vqmovn_s16(vcombine_s16(vqmovn_s32(v[2]), vqmovn_s32(v[3]))));
        vst1q_s8(block->value + 16 * half, bytes);
        block->half_bias[half] = -128 * vaddlvq_s8(bytes);
    }
    block->bias = block->half_bias[0] + block->half_bias[1];
}
