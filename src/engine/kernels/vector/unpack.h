/* Unpacking panels, written once over an instruction set's simd.h; plain C is one lane.
 *
 * Each lane is one row of weights, so these read like code for a single block. A 32-bit word holds
 * the codes, or some bits of the codes, of four consecutive inputs. */
#include "engine/kernels/kernels.h"

#include "engine/kernels/vector/unpack_mlx.h"
#include "engine/kernels/vector/unpacking.h"

/* 16 bytes whose low nibbles are inputs 0 to 15, and whose high nibbles are 16 to 31. */
INLINE vu split_nibbles(const unpacking *u, size_t field, size_t step)
{
    return word(u, field + step % 4) >> step / 4 * 4 & BYTES(15);
}

/* 64 bytes in which 32 bytes carry two bits each of four groups. */
INLINE vu bit_pairs(const unpacking *u, size_t field, size_t group, size_t step)
{
    return word(u, field + group / 4 * 8 + step) >> group % 4 * 2 & BYTES(3);
}

INLINE vu nonlinear(vu nibbles)
{
    /* The sixteen levels of IQ4, plus 128. */
    static const uint8_t levels[16] = {1,   24,  45,  63,  79,  93,  106, 118,
                                       129, 141, 153, 166, 181, 197, 217, 241};
    return vu_look_up(levels, nibbles);
}

INLINE void unpack_q8_0(const unpacking *u)
{
    set_scale(u, 0, 0, lone_half(u, 8));
    UNROLLED (s, EL_STEPS)
        set_codes(u, 0, s, word(u, s));
}

INLINE void unpack_q4_0(const unpacking *u)
{
    set_scale(u, 0, 0, lone_half(u, 4));
    UNROLLED (s, EL_STEPS)
        set_codes(u, 0, s, split_nibbles(u, 0, s));
}

INLINE void unpack_iq4_nl(const unpacking *u)
{
    set_scale(u, 0, 0, lone_half(u, 4));
    UNROLLED (s, EL_STEPS)
        set_codes(u, 0, s, nonlinear(split_nibbles(u, 0, s)));
}

/* Words: 0 the fifth bits, 1 nibbles. */
INLINE void unpack_q5_0(const unpacking *u)
{
    set_scale(u, 0, 0, lone_half(u, 5));
    UNROLLED (s, EL_STEPS)
        set_codes(u, 0, s, split_nibbles(u, 1, s) | spread(word(u, 0) >> 4 * s & 15) << 4);
}

/* Words: 0 a scale and an offset, then any fifth bits, then nibbles. */
INLINE void unpack_q4_q5_1(const unpacking *u, bool fifth_bit)
{
    set_scale(u, 0, 0, vf_from_f16(word(u, 0)));
    set_minimum(u, 0, 0, -vf_from_f16(word(u, 0) >> 16));
    UNROLLED (s, EL_STEPS) {
        vu codes = split_nibbles(u, 1 + fifth_bit, s);
        if (fifth_bit)
            codes |= spread(word(u, 1) >> 4 * s & 15) << 4;
        set_codes(u, 0, s, codes);
    }
}

/* Words: 0 a 4-bit scale and minimum for each half, 4 codes, 20 the two factors of those. */
INLINE void unpack_q2_k(const unpacking *u)
{
    const vf scale = vf_from_f16(word(u, 20)), minimum = vf_from_f16(word(u, 20) >> 16);
    UNROLLED (g, 8) {
        UNROLLED (h, 2) {
            set_scale(u, g, h, scale * as_float(field_bits(u, 0, 2 * g + h, 0, 15)));
            set_minimum(u, g, h, minimum * as_float(field_bits(u, 0, 2 * g + h, 4, 15)));
        }
        UNROLLED (s, EL_STEPS)
            set_codes(u, g, s, bit_pairs(u, 4, g, s));
    }
}

/* Words: 0 the third bits, 8 the lower two, 24 the scales' low nibbles, 26 their top two bits. */
INLINE void unpack_q3_k(const unpacking *u)
{
    const vf scale = lone_half(u, 27);
    UNROLLED (g, 8) {
        UNROLLED (h, 2) {
            const size_t i = 2 * g + h;
            const vu factor = field_bits(u, 24, i % 8, i / 8 * 4, 15) |
                              field_bits(u, 26, i % 4, i / 4 * 2, 3) << 4;
            set_scale(u, g, h, scale * (as_float(factor) - 32.0f));
        }
        UNROLLED (s, EL_STEPS)
            set_codes(u, g, s, bit_pairs(u, 8, g, s) | (word(u, s) >> g & BYTES(1)) << 2);
    }
}

/* Words: 0 two factors, 1 the 6-bit scales and minima, then any fifth bits, then nibbles. */
INLINE void unpack_q4_q5_k(const unpacking *u, bool fifth_bit)
{
    const vf scale = vf_from_f16(word(u, 0)), minimum = vf_from_f16(word(u, 0) >> 16);
    UNROLLED (g, 8) {
        vu factor[2];
        UNROLLED (i, 2)
            factor[i] =
                g < 4 ? field_bits(u, 1 + i, g, 0, 63)
                      : field_bits(u, 3, g % 4, 4 * i, 15) | field_bits(u, 1 + i, g % 4, 6, 3) << 4;
        set_scale(u, g, 0, scale * as_float(factor[0]));
        set_minimum(u, g, 0, minimum * as_float(factor[1]));
        UNROLLED (s, EL_STEPS) {
            vu codes = word(u, (fifth_bit ? 12 : 4) + g / 2 * 8 + s) >> g % 2 * 4 & BYTES(15);
            if (fifth_bit)
                codes |= (word(u, 4 + s) >> g & BYTES(1)) << 4;
            set_codes(u, g, s, codes);
        }
    }
}

/* Words: 0 low nibbles, 32 the top two bits, 48 signed 8-bit scales. */
INLINE void unpack_q6_k(const unpacking *u)
{
    const vf scale = lone_half(u, 52);
    UNROLLED (g, 8) {
        UNROLLED (h, 2)
            set_scale(u, g, h,
                      scale * (as_float(field_bits(u, 48, 2 * g + h, 0, 255) ^ 128) - 128.0f));
        UNROLLED (s, EL_STEPS) {
            const vu low = word(u, g / 4 * 16 + g % 2 * 8 + s) >> g % 4 / 2 * 4 & BYTES(15);
            set_codes(u, g, s, low | bit_pairs(u, 32, g, s) << 4);
        }
    }
}

/* Words: 0 a factor and the scales' top two bits, 1 their low nibbles, 2 the codes. */
INLINE void unpack_iq4_xs(const unpacking *u)
{
    const vf scale = vf_from_f16(word(u, 0));
    UNROLLED (g, 8) {
        const vu factor = (word(u, 1) >> 4 * g & 15) | (word(u, 0) >> (16 + 2 * g) & 3) << 4;
        set_scale(u, g, 0, scale * (as_float(factor) - 32.0f));
        UNROLLED (s, EL_STEPS)
            set_codes(u, g, s, nonlinear(split_nibbles(u, 2 + 4 * g, s)));
    }
}

/* Codes around `zero` for four magnitudes, of which those with a bit in `signs` are negative. */
INLINE vu with_signs(uint32_t zero, vu magnitudes, vu signs)
{
    const vu sign = spread(signs), negative = (sign << 8) - sign;
    return BYTES(zero) + (magnitudes & ~negative) - (magnitudes & negative);
}

/* Words: 0 indices into the code book, 16 their ninth bits, 18 signs, 26 4-bit scales. */
INLINE void unpack_iq3_s(const unpacking *u)
{
    const vf scale = lone_half(u, 27);
    for (size_t g = 0; g < 8; g++) {
        set_scale(u, g, 0, scale * as_float((word(u, 26) >> 4 * g & 15) << 1 | 1));
        UNROLLED (s, EL_STEPS) {
            const vu index = field_bits(u, 2 * g, s, 0, 255) | field_bits(u, 16, g, s, 1) << 8;
            const vu magnitudes = vu_gather(el_iq3_code_book(), index);
            set_codes(u, g, s, with_signs(16, magnitudes, word(u, 18 + g) >> 4 * s & 15));
        }
    }
}

/* Seven sign bits, and an eighth that makes the number of negative values even. */
INLINE vu with_parity(vu seven)
{
    vu parity = seven ^ seven >> 4;
    parity ^= parity >> 2;
    parity ^= parity >> 1;
    return seven | (parity & 1) << 7;
}

/* Words: 0 indices into the code book, 16 for each group four times seven signs and a scale. */
INLINE void unpack_iq3_xxs(const unpacking *u)
{
    const vf scale = lone_half(u, 24);
    for (size_t g = 0; g < 8; g++) {
        set_scale(u, g, 0, scale * (as_float(word(u, 16 + g) >> 28) + 0.5f));
        UNROLLED (s, EL_STEPS) {
            const vu magnitudes =
                vu_gather(el_iq3_xxs_code_book(), field_bits(u, 2 * g, s, 0, 255));
            const vu signs = with_parity(word(u, 16 + g) >> s / 2 * 7 & 127);
            set_codes(u, g, s, with_signs(32, magnitudes, signs >> s % 2 * 4 & 15));
        }
    }
}

static void unpack(el_coded_group *out, el_type type, const void *panel, size_t groups,
                   uint32_t lift)
{
    const el_type_info *info = el_type_of(type);
    const size_t per_block = info->values / EL_GROUP;
    const uint8_t *block = panel;
    for (size_t g = 0; g < groups; g += per_block, block += EL_PANEL * info->bytes) {
        for (size_t lane = 0; lane < EL_PANEL; lane += LANES) {
            const unpacking u = {block, lane, out + g, BYTES(lift)};
            switch (type) {
            case EL_Q8_0:
                unpack_q8_0(&u);
                break;
            case EL_Q4_0:
                unpack_q4_0(&u);
                break;
            case EL_Q5_0:
                unpack_q5_0(&u);
                break;
            case EL_Q2_K:
                unpack_q2_k(&u);
                break;
            case EL_Q3_K:
                unpack_q3_k(&u);
                break;
            case EL_Q4_K:
                unpack_q4_q5_k(&u, false);
                break;
            case EL_Q5_K:
                unpack_q4_q5_k(&u, true);
                break;
            case EL_Q6_K:
                unpack_q6_k(&u);
                break;
            case EL_IQ4_NL:
                unpack_iq4_nl(&u);
                break;
            case EL_IQ4_XS:
                unpack_iq4_xs(&u);
                break;
            case EL_IQ3_S:
                unpack_iq3_s(&u);
                break;
            case EL_Q4_1:
                unpack_q4_q5_1(&u, false);
                break;
            case EL_Q5_1:
                unpack_q4_q5_1(&u, true);
                break;
            case EL_IQ3_XXS:
                unpack_iq3_xxs(&u);
                break;
            case EL_MXFP4:
            case EL_NVFP4:
                unpack_fp4(&u, type);
                break;
            default:
                unpack_affine(&u, info);
            }
        }
    }
}

static void expand_codes(float (*out)[EL_PANEL], const el_coded_group *group,
                         const el_type_info *info)
{
    for (size_t s = 0; s < EL_STEPS; s++) {
        const size_t half = info->halves ? s / 4 : 0;
        for (size_t lane = 0; lane < EL_PANEL; lane += LANES) {
            const vu codes = vu_load(&group->codes[s][lane]);
            const vf scale = vf_load(&group->scale[half][lane]);
            const vf minimum = info->minimum ? vf_load(&group->minimum[half][lane]) : vf_set(0);
            UNROLLED (i, 4)
                vf_store(&out[4 * s + i][lane],
                         scale * (as_float(codes >> 8 * i & 255) - (float)info->zero) - minimum);
        }
    }
}

static inline void expand(el_matmul_scratch *scratch, el_type type, const void *panel,
                          size_t groups)
{
    float(*out)[EL_PANEL] = scratch->floats;
    if (type == EL_F32) {
        memcpy(out, panel, groups * EL_GROUP * sizeof *out);
    } else if (type == EL_F16 || type == EL_BF16) {
        for (size_t i = 0; i < groups * EL_GROUP / 2; i++) {
            for (size_t lane = 0; lane < EL_PANEL; lane += LANES) {
                const vu pair = vu_load((const uint32_t *)panel + i * EL_PANEL + lane);
                vf_store(&out[2 * i][lane],
                         type == EL_F16 ? vf_from_f16(pair) : vf_from_bits(pair << 16));
                vf_store(&out[2 * i + 1][lane], type == EL_F16 ? vf_from_f16(pair >> 16)
                                                               : vf_from_bits(pair & 0xFFFF0000u));
            }
        }
    } else if (type == EL_MXFP8) {
        for (size_t g = 0; g < groups; g++)
            expand_mxfp8(out + g * EL_GROUP,
                         (const uint8_t *)panel + g * EL_PANEL * el_type_of(type)->bytes);
    } else {
        unpack(scratch->coded, type, panel, groups, 0);
        for (size_t g = 0; g < groups; g++)
            expand_codes(out + g * EL_GROUP, &scratch->coded[g], el_type_of(type));
    }
}
