/* Norms, gates and rounding, over an instruction set's simd.h. */
#include "engine/kernels/kernels.h"
#include "engine/kernels/vector/exp.h"

/* x * sigmoid(gate) */
INLINE vf gated(vf x, vf gate)
{
    return x / (vf_exp(-gate) + 1.0f);
}

/* Rows go through each step together, since a short one waits long for its sum and its root. */
INLINE void rms_norm_tile(float *out, const float *x, const float *weight, size_t n, float epsilon,
                          size_t first, size_t rows)
{
    vf squares[4][2] = {{{0}}};
    float gain[4];
    x += first * n;
    out += first * n;
    for (size_t i = 0; i < n; i += 2 * LANES) {
        UNROLLED (r, rows) {
            UNROLLED (j, 2) {
                const vf value = vf_load(x + r * n + i + j * LANES);
                squares[r][j] = vf_fma(value, value, squares[r][j]);
            }
        }
    }
    UNROLLED (r, rows)
        gain[r] = 1 / sqrtf(vf_sum(squares[r][0] + squares[r][1]) / (float)n + epsilon);
    for (size_t i = 0; i < n; i += LANES) {
        const vf weights = vf_load(weight + i);
        UNROLLED (r, rows)
            vf_store(out + r * n + i, vf_load(x + r * n + i) * gain[r] * weights);
    }
}

static void rms_norm(float *out, const float *x, const float *weight, size_t n, float epsilon)
{
    rms_norm_tile(out, x, weight, n, epsilon, 0, 1);
}

static void rms_norm_rows(float *x, const float *weight, size_t rows, size_t n, float epsilon)
{
    IN_TILES(rows, 4, rms_norm_tile, x, x, weight, n, epsilon);
}

static void layer_norm(float *out, const float *x, const float *weight, const float *bias, size_t n,
                       double epsilon)
{
    vf sum = vf_set(0), squares = vf_set(0);
    for (size_t i = 0; i < n; i += LANES)
        sum += vf_load(x + i);
    const float mean = vf_sum(sum) / (float)n;
    for (size_t i = 0; i < n; i += LANES)
        squares = vf_fma(vf_load(x + i) - mean, vf_load(x + i) - mean, squares);
    const float gain = 1 / sqrtf(vf_sum(squares) / (float)n + (float)epsilon);
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i,
                 vf_fma((vf_load(x + i) - mean) * gain, vf_load(weight + i), vf_load(bias + i)));
}

/* gelu(x) = x * P(Z < x) for a normal Z. The tail P(Z > |x|) is erfc(|x| / sqrt 2) / 2, by formula
 * 7.1.28 of Abramowitz and Stegun, which is good to 3e-7. */
static void gelu(float *out, const float *x, size_t n)
{
    static const float terms[] = {0.0002765672f, 0.0001520143f, 0.0092705272f,
                                  0.0422820123f, 0.0705230784f, 1};
    for (size_t i = 0; i < n; i += LANES) {
        const vf u = vf_load(x + i), size = (vf)vi_magnitude(u), z = size * (float)M_SQRT1_2;
        vf series = vf_set(0.0000430638f);
        UNROLLED (j, 6)
            series = vf_fma(series, z, vf_set(terms[j]));
        UNROLLED (j, 4)
            series *= series;
        vf_store(out + i, vf_max(vf_set(0), u) - size / (series + series));
    }
}

/* In this order, the maximum keeps a NaN. */
static void relu(float *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i, vf_max(vf_set(0), vf_load(x + i)));
}

/* (1 + tanh(y)) / 2 is sigmoid(2 y). */
static void gelu_tanh(float *out, const float *x, size_t n)
{
    const float slope = 1.59576912f; /* 2 sqrt(2 / pi) */
    for (size_t i = 0; i < n; i += LANES) {
        const vf u = vf_load(x + i);
        vf_store(out + i, gated(u, u * vf_fma(u * u, vf_set(0.044715f * slope), vf_set(slope))));
    }
}

static void add(float *out, const float *x, const float *y, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i, vf_load(x + i) + vf_load(y + i));
}

static void multiply(float *out, const float *x, const float *y, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i, vf_load(x + i) * vf_load(y + i));
}

static void scale_by(float *out, const float *x, float factor, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i, vf_load(x + i) * factor);
}

static float dot(const float *x, const float *y, size_t n)
{
    vf sums[2] = {vf_set(0), vf_set(0)};
    for (size_t i = 0; i < n; i += 2 * LANES)
        UNROLLED (j, 2)
            sums[j] = vf_fma(vf_load(x + i + j * LANES), vf_load(y + i + j * LANES), sums[j]);
    return vf_sum(sums[0] + sums[1]);
}

static void silu(float *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i, gated(vf_load(x + i), vf_load(x + i)));
}

static void silu_gate(float *out, const float *x, const float *gate, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i, gated(vf_load(x + i) * vf_load(gate + i), vf_load(gate + i)));
}

static void sigmoid_gate(float *out, const float *x, const float *gate, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        vf_store(out + i, gated(vf_load(x + i), vf_load(gate + i)));
}

static void conv_silu(float *out, const float *const rows[EL_CONV_TAPS], const float *taps,
                      size_t n)
{
    for (size_t i = 0; i < n; i += LANES) {
        vf sum = vf_set(0);
        UNROLLED (j, EL_CONV_TAPS)
            sum = vf_fma(vf_load(taps + j * n + i), vf_load(rows[j] + i), sum);
        vf_store(out + i, gated(sum, sum));
    }
}

static void quantize(el_q8_group *out, const el_matmul_scratch *scratch, size_t groups)
{
    for (size_t g = 0; g < groups; g++) {
        const float(*x)[EL_PANEL] = scratch->floats + g * EL_GROUP;
        for (size_t lane = 0; lane < EL_PANEL; lane += LANES) {
            vi largest = {0};
            for (size_t i = 0; i < EL_GROUP; i++)
                largest = vi_max(largest, vi_magnitude(vf_load(&x[i][lane])));
            const vf scale = (vf)largest / 127.0f, inverse = 1.0f / scale;
            const vi usable = ((vf)largest > EL_SMALLEST_SCALED) & ((vf)largest < INFINITY);
            vf_store_f16(&out[g].scale[lane], scale);
            for (size_t s = 0; s < EL_STEPS; s++) {
                vu codes = {0};
                UNROLLED (i, 4) {
                    /* Halves round away from zero: add the float just below 0.5, and cut. */
                    const vf y =
                        vf_select(usable, vf_load(&x[4 * s + i][lane]) * inverse, vf_set(0));
                    const vf nudge = vf_from_bits(((vu)y & 0x80000000u) | 0x3EFFFFFFu);
                    codes |= (vu)(vi_truncate(y + nudge) + 128) << 8 * i;
                }
                vu_store(&out[g].codes[s][lane], codes);
            }
        }
    }
}

enum { GROUP_VECTORS = EL_GROUP / LANES };

/* Rounds a group to whole numbers within +-limit, and returns their scale. */
INLINE float round_group(vi values[GROUP_VECTORS], const float *x, float limit)
{
    vi bits = {0};
    UNROLLED (j, GROUP_VECTORS)
        bits = vi_max(bits, vi_magnitude(vf_load(x + j * LANES)));
    const float largest = el_float_from_bits((uint32_t)vi_largest(bits));
    const float inverse = largest > EL_SMALLEST_SCALED ? limit / largest : 0;
    UNROLLED (j, GROUP_VECTORS)
        values[j] = vi_round(vf_load(x + j * LANES) * inverse);
    return largest * (1 / limit);
}

static void encode_q8(void *out, const float *x, size_t n)
{
    for (el_q8_block *block = out; n; n -= EL_GROUP, x += EL_GROUP, block++) {
        vi values[GROUP_VECTORS];
        block->scale = round_group(values, x, 127);
        vi_store_q8(block, values);
    }
}
