/* MLX's types, whose codes are a little-endian stream of bits. It is part of unpack.h. */
#include "engine/kernels/vector/unpacking.h"

/* Codes 4 * step and the next three of the stream that starts at word `field`, one to a byte. */
INLINE vu stream_codes(const unpacking *u, size_t field, size_t step, size_t bits)
{
    const size_t at = 4 * step * bits, shift = at % 32;
    const uint32_t two = (1u << 2 * bits) - 1, ones = ((1u << bits) - 1) * 0x10001u;
    vu four = word(u, field + at / 32) >> shift;
    if (shift + 4 * bits > 32)
        four |= word(u, field + at / 32 + 1) << (32 - shift) % 32;
    if (bits == 8)
        return four;
    four = (four & two) | (four >> 2 * bits & two) << 16;
    return (four & ones) | (four >> bits & ones) << 8;
}

INLINE void unpack_stream(const unpacking *u, size_t field, size_t groups, size_t bits)
{
    for (size_t g = 0; g < groups; g++)
        UNROLLED (s, EL_STEPS)
            set_codes(u, g, s, stream_codes(u, field + g * bits, s, bits));
}

/* Index 0 is the scale, and 1 the bias. */
INLINE vf affine_factor(const unpacking *u, el_type type, size_t index)
{
    if (type == EL_F32)
        return vf_from_bits(word(u, index));
    const vu half = word(u, 0) >> 16 * index;
    return type == EL_F16 ? vf_from_f16(half) : vf_from_bits(half << 16);
}

INLINE void unpack_affine(const unpacking *u, const el_type_info *info)
{
    const size_t field = info->scale_type == EL_F32 ? 2 : 1, groups = info->values / EL_GROUP;
    const vf scale = affine_factor(u, info->scale_type, 0);
    const vf minimum = -(affine_factor(u, info->scale_type, 1) + scale * (float)info->zero);
    for (size_t g = 0; g < groups; g++) {
        set_scale(u, g, 0, scale);
        set_minimum(u, g, 0, minimum);
    }
    UNROLLED (bits, 9) /* so that each width has its shifts as constants */
        if (bits >= 2 && bits != 7 && bits == (size_t)info->code_bits)
            unpack_stream(u, field, groups, bits);
}

/* The two bytes of scales that follow a block's `words`. */
INLINE vu scale_bytes(const unpacking *u, size_t words)
{
    return vu_load_16(u->block + words * EL_PANEL * 4 + u->lane * 2);
}

/* From the low byte. Its bits are those of a 16-bit float that is 256 times smaller. */
INLINE vf from_e4m3(vu byte)
{
    return vf_from_f16((byte & 127) << 7 | (byte & 128) << 8) * 256.0f;
}

/* 2^(byte - 127), from the low byte. */
INLINE vf from_e8m0(vu byte)
{
    return vf_from_bits((byte & 255) << 23);
}

/* Twice an E2M1 value is a whole number, so these go to the integer kernels as they are. */
INLINE void unpack_fp4(const unpacking *u, el_type type)
{
    static const uint8_t doubled_plus_16[16] = {16, 17, 18, 19, 20, 22, 24, 28,
                                                16, 15, 14, 13, 12, 10, 8,  4};
    const vu scales = scale_bytes(u, 4);
    set_scale(u, 0, 0, (type == EL_MXFP4 ? from_e8m0(scales) : from_e4m3(scales)) * 0.5f);
    if (type == EL_NVFP4)
        set_scale(u, 0, 1, from_e4m3(scales >> 8) * 0.5f);
    UNROLLED (s, EL_STEPS)
        set_codes(u, 0, s, vu_look_up(doubled_plus_16, stream_codes(u, 0, s, 4)));
}

/* One block of a panel. Its values span 18 bits, which no integer code holds. */
static inline void expand_mxfp8(float (*out)[EL_PANEL], const void *block)
{
    for (size_t lane = 0; lane < EL_PANEL; lane += LANES) {
        const unpacking u = {.block = block, .lane = lane};
        const vf scale = from_e8m0(scale_bytes(&u, EL_STEPS));
        UNROLLED (i, EL_GROUP)
            vf_store(&out[i][lane], from_e4m3(word(&u, i / 4) >> i % 4 * 8) * scale);
    }
}
