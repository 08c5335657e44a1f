/* The types that weights are stored in. Each is a run of blocks, laid out as in GGUF.
 * MLX keeps codes, scales and biases in three tensors; a block of its types is one group's scale,
 * then any bias, and then its codes, as el_read_blocks() joins them.
 *
 * An integer type gives every weight a small unsigned code. Within a group of 32 weights, or each
 * half of one:  weight = scale * (code - zero) - minimum. */
#ifndef EL_TYPES_H
#define EL_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    EL_F32,
    EL_F16,
    EL_BF16,
    EL_Q8_0,
    EL_Q4_0,
    EL_Q5_0,
    EL_Q2_K,
    EL_Q3_K,
    EL_Q4_K,
    EL_Q5_K,
    EL_Q6_K,
    EL_IQ4_NL,
    EL_IQ4_XS,
    EL_IQ3_S,
    EL_Q4_1,
    EL_Q5_1,
    EL_IQ3_XXS,
    EL_GGUF_TYPES,

    /* MLX's. These three have two bytes of scales for 32 values, or one and a spare. */
    EL_MXFP4 = EL_GGUF_TYPES,
    EL_NVFP4,
    EL_MXFP8,
    EL_AFFINE, /* the first of those that el_affine_type() gives */
    EL_TYPE_COUNT = EL_AFFINE + 6 * 3 * 3
} el_type;

typedef struct {
    char name[16];
    uint32_t gguf_id;
    size_t values, bytes; /* in one block */
    int half_at;          /* where a block has one 16-bit scale beside its 32-bit words, or -1 */
    int code_bits;        /* 0 for floating point */
    int zero;
    bool halves;        /* each half of a group has its own scale */
    bool minimum;       /* if not, it is 0 */
    el_type scale_type; /* of an affine type's scales and biases */
} el_type_info;

const el_type_info *el_type_of(el_type type);

/* The type in which weight = scale * code + bias, or EL_TYPE_COUNT if there is no such type. */
el_type el_affine_type(size_t bits, size_t group, el_type scale_type);

static inline bool el_is_compressed(el_type type)
{
    return type > EL_BF16;
}

/* The bytes that `count` values take; `count` is a multiple of the block's. */
size_t el_type_size(el_type type, size_t count);

/* The 512 quadruples of odd magnitudes from which IQ3_S picks, each as four bytes. */
const uint32_t *el_iq3_code_book(void);

/* IQ3_XXS's 256, halved so that a magnitude with its sign fits six bits. */
const uint32_t *el_iq3_xxs_code_book(void);

static inline float el_float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t el_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Conversions round to nearest, ties to even, and keep NaN. */
float el_from_f16(uint16_t half);
uint16_t el_to_f16(float value);

static inline uint16_t el_to_bf16(float value)
{
    const uint32_t bits = el_float_bits(value);
    if ((bits & 0x7FFFFFFF) > 0x7F800000)
        return 0x7FC0;
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

#endif
