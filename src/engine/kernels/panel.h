/* The layouts that the matrix kernels read.
 *
 * A panel is 32 rows of a weight matrix, in the type they came in and at the same size. Their
 * blocks are interleaved in 32-bit words: word 0 of all 32 rows, then word 1, and so on, then the
 * rows' 16-bit scales if the type has them. So a vector holds the same inputs of several outputs,
 * and a matmul needs no sum across lanes. Q8_0's signed bytes are stored plus 128. */
#ifndef EL_PANEL_H
#define EL_PANEL_H

#include "engine/kernels/types.h"

enum {
    EL_PANEL = 32, /* rows of a panel */
    EL_GROUP = 32, /* inputs that share a scale */
    EL_STEPS = EL_GROUP / 4
};

/* One group of a Q8_0 panel. */
typedef struct {
    uint32_t codes[EL_STEPS][EL_PANEL]; /* four consecutive inputs to a word */
    uint16_t scale[EL_PANEL];
} el_q8_group;

/* One group of any integer panel, unpacked. Index 1 is the second half, where a type has halves. */
typedef struct {
    uint32_t codes[EL_STEPS][EL_PANEL];
    float scale[2][EL_PANEL];
    float minimum[2][EL_PANEL];
} el_coded_group;

/* 32 activations in 8 bits. */
typedef struct {
    int8_t value[EL_GROUP]; /* within +-127 */
    float scale;
    int32_t bias; /* -128 times the sum of the values: what takes 128 off every weight code */
    int32_t half_bias[2];
} el_q8_block;

/* 32 activations in 8 bits, whose scale costs a matmul no multiplication. Each is
 *
 *     +-2^e * (1 + step / 16) * (value + EL_STEPPED_SHIFT)
 *
 * - A sum of products begins at `start`: the bits of the float `zero`, which is +-1.5 * 2^(23 + e),
 *   plus a bias as in el_q8_block. Read as a float, less `zero`, it has been multiplied by +-2^e.
 * - `step` picks one of 16 multiples of the weights' scales, which the kernel has ready.
 * - The sign puts the largest activation on the side to which the shift gives more room. That gains
 *   more than the steps lose, so this rounds more finely than el_q8_block, above all near outliers.
 */
typedef struct {
    int8_t value[EL_GROUP];
    uint32_t start;
    float zero;           /* NaN for a group that is not finite, or not below EL_LARGEST_STEPPED */
    uint32_t step_offset; /* in bytes, within an el_stepped_group's scales */
    float step_factor;    /* 1 + step / 16 */
} el_stepped_block;

enum { EL_SCALE_STEPS = 16, EL_STEPPED_SHIFT = 20 };
#define EL_STEP_BIT 0x80000u /* the last of a float's bits that such a scale has */
#define EL_LONG_REACH (127.49f + EL_STEPPED_SHIFT)
#define EL_SHORT_REACH (128.49f - EL_STEPPED_SHIFT)
#define EL_LARGEST_STEPPED 1e32f /* beyond it, `zero` would soon overflow */

/* What a matmul of such blocks has ready for a group of a Q8_0 panel. */
typedef struct {
    float scales[EL_SCALE_STEPS][EL_PANEL];
    int32_t shift_sums[EL_PANEL]; /* the shift times the sum of a row's weights */
} el_stepped_group;

/* 32 activations for a CPU whose byte products are summed in 16 bits, as AVX2's are.
 *
 * Inputs 8d + 2h + {0, 1, 4, 5} are quad 2d + h, and each is scale * factor[quad] * value. A quad's
 * reach is the larger of the sums of its positive and of its negative values. It is at most 128, so
 * four products with any codes fit in 16 bits. Of a few factors that allow this, a quad takes the
 * one that rounds it best. With a factor to every four, that rounds bell-shaped activations more
 * finely than el_q8_block does, and those with outliers far more finely. */
typedef struct {
    int8_t value[EL_GROUP];
    int16_t factor[EL_GROUP / 4];
    float scale;
    int32_t bias; /* -128 times the sum of factor * value */
} el_quad_block;

enum { EL_QUAD_TRIES = 4 };
#define EL_QUAD_SPACING (1 / 64.0f) /* between the factors tried */
#define EL_QUAD_REACH 126.4f        /* before rounding, which adds up to 2 */
#define EL_QUAD_RANGE \
    (4000 * EL_QUAD_REACH) /* the largest reach over the scale; sums fit 32 bits */

/* Makes a panel from `count` rows, `stride` bytes apart; its other rows are zero. `columns` is a
 * multiple of EL_GROUP and of the type's block. */
void el_pack_panel(void *panel, el_type type, const void *rows, size_t stride, size_t count,
                   size_t columns);

#endif
