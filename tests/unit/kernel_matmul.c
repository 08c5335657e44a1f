/* Packing, encoding and multiplying, for every weight type and precision. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernel_check.h"

typedef struct {
    el_type type;
    el_precision precision;
    size_t tokens, outputs, inputs;
    bool extreme; /* the largest codes meet the largest activations, where a sum could overflow */
    uint8_t *weights;
    float *x;
    float *bias; /* or NULL */
} problem;

/* Where a block has its 16-bit floats. Its other bytes may be anything. */
static size_t halves_of(el_type type, size_t places[2])
{
    const el_type_info *info = el_type_of(type);
    places[0] = type == EL_Q2_K ? 80 : info->half_at > 0 ? (size_t)info->half_at : 0;
    places[1] = places[0] + 2;
    return info->minimum ? 2 : 1;
}

static void put_float(uint8_t *out, el_type type, float value)
{
    const uint16_t half = type == EL_BF16 ? el_to_bf16(value) : el_to_f16(value);
    if (type == EL_F32)
        memcpy(out, &value, sizeof value);
    else
        memcpy(out, &half, sizeof half);
}

static void draw_mlx_factors(check *c, uint8_t *block, el_type type)
{
    const el_type_info *info = el_type_of(type);
    for (size_t i = 0; i < 2; i++) {
        float value;
        draw_floats(c, &value, 1, 0.05f);
        if (type >= EL_AFFINE)
            put_float(block + el_type_size(info->scale_type, i), info->scale_type, value);
        else
            block[i] = (uint8_t)(type == EL_NVFP4 ? draw(c, 64) : 118 + draw(c, 4));
    }
}

static void draw_weights(check *c, problem *p)
{
    const el_type_info *info = el_type_of(p->type);
    const size_t size = el_type_size(p->type, p->outputs * p->inputs);
    size_t places[2];
    p->weights = fresh(size, 1);
    for (uint8_t *block = p->weights; block < p->weights + size; block += info->bytes) {
        float value;
        for (size_t i = 0; i < info->bytes; i++)
            block[i] = p->extreme ? (p->type == EL_Q8_0 ? 0x7F : 0xFF) : (uint8_t)draw(c, 256);
        if (p->type >= EL_GGUF_TYPES) {
            draw_mlx_factors(c, block, p->type);
            continue;
        }
        for (size_t i = 0; i < halves_of(p->type, places); i++) {
            draw_floats(c, &value, 1, 0.05f);
            put_float(block + places[i], el_is_compressed(p->type) ? EL_F16 : p->type, value);
        }
    }
}

static void draw_activations(check *c, problem *p)
{
    const size_t count = p->tokens * p->inputs;
    p->x = fresh(count, sizeof *p->x);
    draw_floats(c, p->x, count, 2);
    p->x[draw(c, count)] = 50; /* an outlier */
    if (count > EL_GROUP)
        memset(p->x, 0, EL_GROUP * sizeof *p->x);
    for (size_t i = 0; p->extreme && i < count; i++)
        p->x[i] = i / p->inputs % 2 ? -3 : 3;
}

static size_t stride_of(const problem *p)
{
    return el_round_up(p->outputs, EL_PANEL);
}

/* Multiplies in regions of at most `rows` tokens, adding to ones if `add` is set. */
static float *multiply(const el_kernels *k, el_activation_format format, const problem *p,
                       size_t rows, bool add)
{
    el_matmul_scratch *scratch = fresh(1, sizeof *scratch);
    el_matrix matrix = el_matrix_plan(k, p->type, p->precision, p->outputs, p->inputs);
    el_activations input = {.width = p->inputs};
    float *out = fresh(p->tokens * stride_of(p), sizeof *out);
    matrix.format = format;
    matrix.data = fresh(el_matrix_size(&matrix), 1);
    input.data[format] = fresh(p->tokens, el_activations_stride(format, p->inputs));
    for (size_t panel = 0; panel < el_matrix_panels(&matrix); panel++)
        el_matrix_pack(k, &matrix, panel, p->type, p->weights, scratch);
    for (size_t t = 0; t < p->tokens; t += rows)
        el_activations_set(k, &input, (el_region){t, el_min(rows, p->tokens - t), 0, p->inputs},
                           p->x + t * p->inputs, p->inputs);
    for (size_t i = 0; i < p->tokens * stride_of(p); i++)
        out[i] = add ? 1 : NAN;
    for (size_t t = 0; t < p->tokens; t += rows)
        el_matmul(k, out + t * stride_of(p), stride_of(p), add, &input, &matrix, p->bias,
                  (el_region){t, el_min(rows, p->tokens - t), 0, stride_of(p)}, scratch);
    free(input.data[format]);
    free(matrix.data);
    free(scratch);
    return out;
}

static float *multiply_exactly(const problem *p, bool add)
{
    float *w = fresh(p->outputs * p->inputs, sizeof *w);
    float *out = fresh(p->tokens * stride_of(p), sizeof *out);
    el_decode(w, p->type, p->weights, p->outputs * p->inputs);
    for (size_t t = 0; t < p->tokens; t++) {
        for (size_t o = 0; o < stride_of(p); o++) {
            double sum = add + (p->bias ? (double)p->bias[o] : 0);
            for (size_t i = 0; o < p->outputs && i < p->inputs; i++)
                sum += (double)w[o * p->inputs + i] * (double)p->x[t * p->inputs + i];
            out[t * stride_of(p) + o] = (float)sum;
        }
    }
    free(w);
    return out;
}

static void check_problem(check *c, problem p)
{
    static const float rounding[] = {
        [EL_PRECISION_INT8] = 0.08f, [EL_PRECISION_BF16] = 0.02f, [EL_PRECISION_F32] = 2e-5f};
    const el_activation_format format =
        el_matrix_plan(&c->tested, p.type, p.precision, 0, 0).format;
    const size_t count = p.tokens * stride_of(&p);
    const bool add = draw(c, 2);
    about(c, "%s at precision %d, %zu tokens by %zu x %zu%s", el_type_of(p.type)->name, p.precision,
          p.tokens, p.outputs, p.inputs, p.extreme ? ", extreme" : "");
    draw_weights(c, &p);
    draw_activations(c, &p);
    if (draw(c, 2)) {
        p.bias = fresh(stride_of(&p), sizeof *p.bias);
        draw_floats(c, p.bias, stride_of(&p), 1);
    }
    float *got = multiply(&c->tested, format, &p, p.tokens, add);
    float *alone = multiply(&c->tested, format, &p, 1, add);
    float *plain = multiply(&c->plain, format, &p, p.tokens, add);
    float *exact = multiply_exactly(&p, add);
    expect_near(c, got, plain, count, 2e-5f);
    expect_near(c, got, exact, count, rounding[p.precision]);
    expect_near(c, got, alone, count, 0);
    free(got);
    free(alone);
    free(plain);
    free(exact);
    free(p.bias);
    free(p.weights);
    free(p.x);
}

/* A value that is not finite must reach the result, where it is reported. */
static void check_poison(check *c, el_precision precision, float poison)
{
    problem p = {EL_Q8_0, precision, 2, EL_PANEL, 64};
    about(c, "%g at precision %d", (double)poison, precision);
    draw_weights(c, &p);
    draw_activations(c, &p);
    p.x[40] = poison;
    float *got = multiply(&c->tested, el_matrix_plan(&c->tested, p.type, precision, 0, 0).format,
                          &p, p.tokens, false);
    expect(c, !isfinite(got[0]), "it was lost");
    expect(c, isfinite(got[EL_PANEL]), "it reached another token");
    free(got);
    free(p.weights);
    free(p.x);
}

typedef enum { BELL, OUTLIERS, GATED, DISTRIBUTIONS } distribution;

static float draw_bell(check *c)
{
    float parts[12], sum = 0;
    draw_floats(c, parts, 12, 0.5f);
    for (size_t i = 0; i < 12; i++)
        sum += parts[i];
    return sum;
}

/* The root mean square of the error that a form's rounding of activations causes. */
static double rounding_error(const check *c, el_activation_format format, const problem *p)
{
    const el_kernels *k = format == EL_ACTIVATIONS_Q8 ? &c->plain : &c->tested;
    float *got = multiply(k, format, p, p->tokens, false), *exact = multiply_exactly(p, false);
    double sum = 0;
    for (size_t i = 0; i < p->tokens * stride_of(p); i++)
        sum += pow((double)(got[i] - exact[i]), 2);
    free(got);
    free(exact);
    return sqrt(sum / (double)(p->tokens * stride_of(p)));
}

/* An instruction set with a form of its own must round no more coarsely than Q8_0. */
static void check_own_form(check *c, distribution kind)
{
    static const char *const names[] = {"bell-shaped", "outlying", "gated"};
    problem p = {EL_Q8_0, EL_PRECISION_INT8, 200, 64, 1024};
    about(c, "%s activations", names[kind]);
    draw_weights(c, &p);
    draw_activations(c, &p);
    for (size_t i = 0; i < p.tokens * p.inputs; i++) {
        const float gate = draw_bell(c);
        p.x[i] = draw_bell(c) * (kind == OUTLIERS && i % 256 == 7 ? 50
                                 : kind == GATED                  ? gate / (1 + expf(-gate))
                                                                  : 1);
    }
    const double ratio = rounding_error(c, c->tested.format_for_8_bits, &p) /
                         rounding_error(c, EL_ACTIVATIONS_Q8, &p);
    printf("%s: %.2f of Q8_0's rounding error\n", c->subject, ratio);
    expect(c, ratio < 1, "they are rounded more coarsely than Q8_0 would");
    free(p.weights);
    free(p.x);
}

void check_matmul(check *c)
{
    static const size_t awkward[][3] = {
        {1, 5, 1}, {2, 32, 3}, {7, 33, 17}, {13, 16, 16}, {53, 96, 9}};
    for (el_precision precision = 0; precision <= EL_PRECISION_F32; precision++) {
        if (precision == EL_PRECISION_BF16 && !c->tested.has_bf16)
            continue;
        /* Every seventh affine type makes for all widths, groups and types of scale. */
        for (el_type type = 0; type < EL_TYPE_COUNT; type += type < EL_AFFINE ? 1 : 7) {
            const size_t unit = el_max(el_type_of(type)->values, EL_GROUP);
            for (size_t i = 0; i < sizeof awkward / sizeof *awkward; i++)
                check_problem(c, (problem){type, precision, awkward[i][0], awkward[i][1],
                                           el_round_up(awkward[i][2] * 2 * EL_GROUP - 32, unit)});
            for (int i = 0; i < 4; i++)
                check_problem(c, (problem){type, precision, 1 + draw(c, 30), 4 + draw(c, 70),
                                           el_round_up(1 + draw(c, 1400), unit), .extreme = !i});
        }
        check_poison(c, precision, NAN);
        check_poison(c, precision, INFINITY);
    }
    for (distribution d = 0; c->tested.format_for_8_bits != EL_ACTIVATIONS_Q8 && d < DISTRIBUTIONS;
         d++)
        check_own_form(c, d);
}
