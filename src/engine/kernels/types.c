#include "engine/kernels/types.h"

#include <math.h>

/* Codes of 8 bits are taken as lying around 128, as the kernels multiply them. */
#define AFFINE(bits, group, scale)                                                                 \
    {                                                                                              \
        .name = "affine" #bits "-g" #group, .gguf_id = UINT32_MAX, .values = (group),              \
        .bytes = (bits) * (group) / 8 + ((scale) == EL_F32 ? 8 : 4), .half_at = -1,                \
        .code_bits = (bits), .zero = (bits) == 8 ? 128 : 0, .minimum = true, .scale_type = (scale) \
    }
#define AFFINE_SCALES(bits, group) \
    AFFINE(bits, group, EL_F32), AFFINE(bits, group, EL_F16), AFFINE(bits, group, EL_BF16)
#define AFFINE_GROUPS(bits) \
    AFFINE_SCALES(bits, 32), AFFINE_SCALES(bits, 64), AFFINE_SCALES(bits, 128)

const el_type_info *el_type_of(el_type type)
{
    static const el_type_info types[EL_TYPE_COUNT] = {
        [EL_F32] = {"F32", 0, 1, 4, -1, 0, 0, false, false},
        [EL_F16] = {"F16", 1, 1, 2, -1, 0, 0, false, false},
        [EL_BF16] = {"BF16", 30, 1, 2, -1, 0, 0, false, false},
        [EL_Q8_0] = {"Q8_0", 8, 32, 34, 0, 8, 128, false, false},
        [EL_Q4_0] = {"Q4_0", 2, 32, 18, 0, 4, 8, false, false},
        [EL_Q5_0] = {"Q5_0", 6, 32, 22, 0, 5, 16, false, false},
        [EL_Q2_K] = {"Q2_K", 10, 256, 84, -1, 2, 0, true, true},
        [EL_Q3_K] = {"Q3_K", 11, 256, 110, 108, 3, 4, true, false},
        [EL_Q4_K] = {"Q4_K", 12, 256, 144, -1, 4, 0, false, true},
        [EL_Q5_K] = {"Q5_K", 13, 256, 176, -1, 5, 0, false, true},
        [EL_Q6_K] = {"Q6_K", 14, 256, 210, 208, 6, 32, true, false},
        [EL_IQ4_NL] = {"IQ4_NL", 20, 32, 18, 0, 8, 128, false, false},
        [EL_IQ4_XS] = {"IQ4_XS", 23, 256, 136, -1, 8, 128, false, false},
        [EL_IQ3_S] = {"IQ3_S", 21, 256, 110, 0, 5, 16, false, false},
        [EL_Q4_1] = {"Q4_1", 3, 32, 20, -1, 4, 0, false, true},
        [EL_Q5_1] = {"Q5_1", 7, 32, 24, -1, 5, 0, false, true},
        [EL_IQ3_XXS] = {"IQ3_XXS", 18, 256, 98, 0, 6, 32, false, false},
        [EL_MXFP4] = {"mxfp4", UINT32_MAX, 32, 18, 0, 5, 16, false, false},
        [EL_NVFP4] = {"nvfp4", UINT32_MAX, 32, 18, 0, 5, 16, true, false},
        [EL_MXFP8] = {"mxfp8", UINT32_MAX, 32, 34, 0, 0, 0, false, false},
        [EL_AFFINE] = AFFINE_GROUPS(2),
        AFFINE_GROUPS(3),
        AFFINE_GROUPS(4),
        AFFINE_GROUPS(5),
        AFFINE_GROUPS(6),
        AFFINE_GROUPS(8),
    };
    return &types[type];
}

el_type el_affine_type(size_t bits, size_t group, el_type scale_type)
{
    for (el_type type = EL_AFFINE; type < EL_TYPE_COUNT; type++) {
        const el_type_info *info = el_type_of(type);
        if ((size_t)info->code_bits == bits && info->values == group &&
            info->scale_type == scale_type)
            return type;
    }
    return EL_TYPE_COUNT;
}

size_t el_type_size(el_type type, size_t count)
{
    return count / el_type_of(type)->values * el_type_of(type)->bytes;
}

float el_from_f16(uint16_t half)
{
    const uint32_t exponent = half >> 10 & 31u, fraction = half & 1023u;
    const uint32_t biased = exponent == 31 ? 255 : exponent + 112;
    const float size =
        exponent ? el_float_from_bits(biased << 23 | fraction << 13) : (float)fraction * 0x1p-24f;
    return half & 0x8000 ? -size : size;
}

uint16_t el_to_f16(float value)
{
    const uint32_t sign = el_float_bits(value) >> 16 & 0x8000;
    const uint32_t bits = el_float_bits(fabsf(value));
    if (isnan(value))
        return 0x7E00;
    if (fabsf(value) >= 65520.0f)
        return (uint16_t)(sign | 0x7C00);
    if (fabsf(value) < 0x1p-14f)
        return (uint16_t)(sign | (uint32_t)lrintf(fabsf(value) * 0x1p24f));
    return (uint16_t)(sign | (bits - (112u << 23) + 0xFFF + (bits >> 13 & 1)) >> 13);
}
