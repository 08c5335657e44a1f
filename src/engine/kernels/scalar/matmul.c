/* Matmuls in plain C: the definition that the vector kernels are tested against. */
#include <math.h>

#include "engine/kernels/matrix.h"
#include "engine/kernels/scalar/simd.h"
#include "engine/kernels/vector/unpack.h"

/* The largest magnitude among every `stride`-th value of a group, or NaN if there is one. */
static float largest_of(const float *x, size_t stride)
{
    uint32_t largest = 0;
    for (size_t i = 0; i < EL_GROUP; i++) {
        const uint32_t bits = el_float_bits(fabsf(x[i * stride]));
        largest = bits > largest ? bits : largest;
    }
    return el_float_from_bits(largest);
}

/* A group too small to invert is zero. One that is not finite says so through its scale. */
static bool can_scale(float largest)
{
    return largest > EL_SMALLEST_SCALED && largest < INFINITY;
}

static void quantize(el_q8_group *out, const el_matmul_scratch *scratch, size_t groups)
{
    for (size_t g = 0; g < groups; g++) {
        for (size_t lane = 0; lane < EL_PANEL; lane++) {
            const float *x = (const float *)scratch->floats + g * EL_GROUP * EL_PANEL + lane;
            const float largest = largest_of(x, EL_PANEL), scale = largest / 127;
            out[g].scale[lane] = el_to_f16(scale);
            for (size_t i = 0; i < EL_GROUP; i++) {
                const float code = can_scale(largest) ? roundf(x[i * EL_PANEL] * (1 / scale)) : 0;
                ((uint8_t *)&out[g].codes[i / 4][lane])[i % 4] = (uint8_t)(code + 128);
            }
        }
    }
}

static void encode_f32(void *out, const float *x, size_t n)
{
    memcpy(out, x, n * sizeof *x);
}

static void encode_bf16(void *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        ((uint16_t *)out)[i] = el_to_bf16(x[i]);
}

static void encode_q8(void *out, const float *x, size_t n)
{
    for (el_q8_block *block = out; n; n -= EL_GROUP, x += EL_GROUP, block++) {
        const float largest = largest_of(x, 1);
        *block = (el_q8_block){.scale = largest * (1 / 127.0f)};
        for (size_t i = 0; can_scale(largest) && i < EL_GROUP; i++) {
            block->value[i] = (int8_t)rintf(x[i] * (127 / largest));
            block->half_bias[i / 16] -= 128 * block->value[i];
        }
        block->bias = block->half_bias[0] + block->half_bias[1];
    }
}

static size_t quad_of(size_t i)
{
    return i / 8 * 2 + i / 2 % 2;
}

static float best_factor(const float member[4], float least)
{
    float best = 1, smallest_error = INFINITY;
    for (int try = 0; try < EL_QUAD_TRIES; try++) {
        const float factor = truncf(least * (1 + (float)try * EL_QUAD_SPACING)) + 1;
        float sum = 0;
        for (size_t i = 0; i < 4; i++) {
            const float error = member[i] - rintf(member[i] * (1 / factor)) * factor;
            sum += error * error;
        }
        best = sum < smallest_error ? factor : best;
        smallest_error = fminf(sum, smallest_error);
    }
    return best;
}

static void encode_quad_block(el_quad_block *block, const float *x)
{
    enum { QUADS = EL_GROUP / 4 };
    float sum[QUADS] = {0}, size[QUADS] = {0}, reach[EL_GROUP] = {0}, member[QUADS][4];
    for (size_t i = 0; i < EL_GROUP; i++) {
        sum[quad_of(i)] += x[i];
        size[quad_of(i)] += fabsf(x[i]);
    }
    for (size_t q = 0; q < QUADS; q++)
        reach[q] = (size[q] + fabsf(sum[q])) * 0.5f;
    const float largest = largest_of(reach, 1);
    *block = (el_quad_block){.scale = largest * (1 / EL_QUAD_RANGE)};
    if (!can_scale(largest))
        return;
    const float gain = EL_QUAD_RANGE / largest;
    for (size_t i = 0; i < EL_GROUP; i++)
        member[quad_of(i)][i / 4 % 2 * 2 + i % 2] = x[i] * gain;
    for (size_t q = 0; q < QUADS; q++)
        block->factor[q] = (int16_t)best_factor(member[q], reach[q] * gain * (1 / EL_QUAD_REACH));
    for (size_t i = 0; i < EL_GROUP; i++) {
        const int16_t factor = block->factor[quad_of(i)];
        block->value[i] = (int8_t)rintf(x[i] * gain * (1 / (float)factor));
        block->bias -= 128 * factor * block->value[i];
    }
}

static void encode_quads(void *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n / EL_GROUP; i++)
        encode_quad_block((el_quad_block *)out + i, x + i * EL_GROUP);
}

/* The finest scale that holds a finite group. */
static float stepped_scale(const float *x)
{
    float above = 0, below = 0;
    for (size_t i = 0; i < EL_GROUP; i++) {
        above = fmaxf(above, x[i]);
        below = fmaxf(below, -x[i]);
    }
    const float peak = fmaxf(fmaxf(above, below), EL_SMALLEST_SCALED);
    const float least =
        fmaxf(peak * (1 / EL_LONG_REACH), fminf(above, below) * (1 / EL_SHORT_REACH));
    const float size = el_float_from_bits((el_float_bits(least) + EL_STEP_BIT - 1) & -EL_STEP_BIT);
    return below > above ? -size : size;
}

static void encode_stepped(void *out, const float *x, size_t n)
{
    for (el_stepped_block *block = out; n; n -= EL_GROUP, x += EL_GROUP, block++) {
        const bool usable = largest_of(x, 1) < EL_LARGEST_STEPPED;
        const float scale = usable ? stepped_scale(x) : 1;
        const float power = el_float_from_bits(el_float_bits(scale) & 0xFF800000u);
        const uint32_t step = el_float_bits(scale) / EL_STEP_BIT % EL_SCALE_STEPS;
        *block = (el_stepped_block){.start = el_float_bits(power * 0x1.8p23f),
                                    .zero = usable ? power * 0x1.8p23f : NAN,
                                    .step_offset = step * (uint32_t)sizeof(float[EL_PANEL]),
                                    .step_factor = scale / power};
        for (size_t i = 0; usable && i < EL_GROUP; i++) {
            block->value[i] = (int8_t)rintf(fmaf(x[i], 1 / scale, -EL_STEPPED_SHIFT));
            block->start += (uint32_t)(-128 * block->value[i]);
        }
    }
}

static float activation(el_activation_format format, const uint8_t *row, size_t i)
{
    const el_q8_block *q8 = (const el_q8_block *)(const void *)row + i / EL_GROUP;
    const el_quad_block *quads = (const el_quad_block *)(const void *)row + i / EL_GROUP;
    const el_stepped_block *stepped = (const el_stepped_block *)(const void *)row + i / EL_GROUP;
    const size_t place = i % EL_GROUP;
    switch (format) {
    case EL_ACTIVATIONS_BF16:
        return el_float_from_bits((uint32_t)((const uint16_t *)(const void *)row)[i] << 16);
    case EL_ACTIVATIONS_Q8:
        return q8->scale * (float)q8->value[place];
    case EL_ACTIVATIONS_QUADS:
        return quads->scale * (float)(quads->factor[quad_of(place)] * quads->value[place]);
    case EL_ACTIVATIONS_STEPPED:
        return stepped->zero / 0x1.8p23f * stepped->step_factor *
               (float)(stepped->value[place] + EL_STEPPED_SHIFT);
    default:
        return ((const float *)(const void *)row)[i];
    }
}

/* Without integer vectors, floats are the quickest way to multiply any format. */
static void matmul(const el_matmul_args *p, el_activation_format format)
{
    const size_t n = p->groups * EL_GROUP;
    float(*w)[EL_PANEL] = p->scratch->floats;
    expand(p->scratch, p->type, p->weights, p->groups);
    for (size_t i = 0; format == EL_ACTIVATIONS_BF16 && i < n; i++)
        for (size_t lane = 0; lane < EL_PANEL; lane++)
            w[i][lane] = el_float_from_bits((uint32_t)el_to_bf16(w[i][lane]) << 16);

    for (size_t row = 0; row < p->rows; row++) {
        float sum[EL_PANEL] = {0}, *out = p->out + row * p->out_stride;
        for (size_t i = 0; i < n; i++) {
            const float x = activation(format, p->in + row * p->in_stride, i);
            for (size_t lane = 0; lane < EL_PANEL; lane++)
                sum[lane] += x * w[i][lane];
        }
        for (size_t lane = 0; lane < EL_PANEL; lane++)
            out[lane] = p->add ? out[lane] + sum[lane] : sum[lane];
        for (size_t lane = 0; p->bias && lane < EL_PANEL; lane++)
            out[lane] += p->bias[lane];
    }
}

static void matmul_f32(const el_matmul_args *p)
{
    matmul(p, EL_ACTIVATIONS_F32);
}

static void matmul_bf16(const el_matmul_args *p)
{
    matmul(p, EL_ACTIVATIONS_BF16);
}

static void matmul_q8(const el_matmul_args *p)
{
    matmul(p, EL_ACTIVATIONS_Q8);
}

static void matmul_quads(const el_matmul_args *p)
{
    matmul(p, EL_ACTIVATIONS_QUADS);
}

static void matmul_stepped(const el_matmul_args *p)
{
    matmul(p, EL_ACTIVATIONS_STEPPED);
}

void el_fill_scalar_matmul(el_kernels *kernels)
{
    kernels->expand = expand;
    kernels->quantize = quantize;
    kernels->encode[EL_ACTIVATIONS_F32] = encode_f32;
    kernels->encode[EL_ACTIVATIONS_BF16] = encode_bf16;
    kernels->encode[EL_ACTIVATIONS_Q8] = encode_q8;
    kernels->encode[EL_ACTIVATIONS_QUADS] = encode_quads;
    kernels->encode[EL_ACTIVATIONS_STEPPED] = encode_stepped;
    kernels->matmul[EL_ACTIVATIONS_F32] = matmul_f32;
    kernels->matmul[EL_ACTIVATIONS_BF16] = matmul_bf16;
    kernels->matmul[EL_ACTIVATIONS_Q8] = matmul_q8;
    kernels->matmul[EL_ACTIVATIONS_QUADS] = matmul_quads;
    kernels->matmul[EL_ACTIVATIONS_STEPPED] = matmul_stepped;
    kernels->format_for_8_bits = EL_ACTIVATIONS_Q8;
    kernels->has_bf16 = true;
}

/* Consecutive blocks of the source stand in for the rows of a panel that is one block wide. */
static void decode_blocks(float *out, el_type type, const uint8_t *source, size_t blocks)
{
    enum { LARGEST_BLOCK = 256 }; /* in bytes and in values */
    const el_type_info *info = el_type_of(type);
    uint32_t panel[EL_PANEL * LARGEST_BLOCK / 4];
    el_coded_group coded[LARGEST_BLOCK / EL_GROUP] = {0};
    float floats[EL_GROUP][EL_PANEL];

    el_pack_panel(panel, type, source, info->bytes, blocks, info->values);
    if (info->code_bits)
        unpack(coded, type, panel, info->values / EL_GROUP, 0);
    for (size_t at = 0; at < info->values; at += EL_GROUP) {
        if (info->code_bits)
            expand_codes(floats, &coded[at / EL_GROUP], info);
        else
            expand_mxfp8(floats, panel);
        for (size_t block = 0; block < blocks; block++)
            for (size_t i = 0; i < EL_GROUP; i++)
                out[block * info->values + at + i] = floats[i][block];
    }
}

void el_decode(float *out, el_type type, const void *source, size_t count)
{
    const el_type_info *info = el_type_of(type);
    const uint8_t *bytes = source;
    if (type == EL_F32) {
        memcpy(out, source, count * sizeof *out);
    } else if (!el_is_compressed(type)) {
        for (size_t i = 0; i < count; i++) {
            uint16_t half;
            memcpy(&half, bytes + 2 * i, sizeof half);
            out[i] = type == EL_F16 ? el_from_f16(half) : el_float_from_bits((uint32_t)half << 16);
        }
    } else {
        const size_t blocks = count / info->values;
        for (size_t b = 0; b < blocks; b += EL_PANEL)
            decode_blocks(out + b * info->values, type, bytes + b * info->bytes,
                          blocks - b < EL_PANEL ? blocks - b : EL_PANEL);
    }
}
