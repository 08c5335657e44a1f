/* Norms, gates, the recurrence and attention. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernel_check.h"

static void apply(const el_kernels *k, int which, float *out, const float *in, size_t n)
{
    const float *const rows[EL_CONV_TAPS] = {in, in + n, in + 2 * n, in + 3 * n};
    if (which == 0)
        k->rms_norm(out, rows[0], rows[1], n, 1e-6f);
    else if (which == 1)
        k->silu_gate(out, rows[0], rows[1], n);
    else if (which == 2)
        k->sigmoid_gate(out, rows[0], rows[1], n);
    else if (which == 3)
        k->layer_norm(out, rows[0], rows[1], rows[2], n, 1e-6f);
    else if (which == 4)
        k->multiply(out, rows[0], rows[1], n);
    else if (which == 5)
        k->add(out, rows[0], rows[1], n);
    else if (which == 6)
        k->conv_silu(out, rows, in + EL_CONV_TAPS * n, n);
    else if (which == 7)
        k->scale(out, rows[0], rows[1][0], n);
    else
        k->activate[which - 8](out, rows[0], n);
}

static void check_elementwise(check *c, size_t n, float size)
{
    static const char *const names[] = {"rms_norm", "silu_gate", "sigmoid_gate", "layer_norm",
                                        "multiply", "add",       "conv_silu",    "scale",
                                        "silu",     "gelu",      "gelu_tanh",    "relu"};
    float *in = fresh(n * 2 * EL_CONV_TAPS, sizeof *in);
    float *got = fresh(n, sizeof *got), *plain = fresh(n, sizeof *plain);
    draw_floats(c, in, n * 2 * EL_CONV_TAPS, size);
    for (int which = 0; which < 8 + EL_ACTIVATION_COUNT; which++) {
        about(c, "%s of %zu values within %g", names[which], n, (double)size);
        apply(&c->tested, which, got, in, n);
        apply(&c->plain, which, plain, in, n);
        expect_near(c, got, plain, n, 2e-6f);
    }
    about(c, "rms_norm_rows of %zu values within %g", n, (double)size);
    float *rows = fresh(7 * n, sizeof *rows);
    memcpy(rows, in, 7 * n * sizeof *rows);
    c->tested.rms_norm_rows(rows, in + 7 * n, 7, n, 1e-6f);
    for (size_t r = 0; r < 7; r++) {
        c->tested.rms_norm(got, in + r * n, in + 7 * n, n, 1e-6f);
        expect_near(c, rows + r * n, got, n, 0);
    }
    free(rows);
    about(c, "dot of %zu values within %g", n, (double)size);
    *got = c->tested.dot(in, in, n);
    *plain = c->plain.dot(in, in, n);
    expect_near(c, got, plain, 1, 2e-6f);
    free(in);
    free(got);
    free(plain);
}

/* Runs the tokens in pieces of at most `piece`. */
static float *recur(const el_recurrence *k, el_delta_run whole, size_t piece)
{
    float *out = fresh(whole.count * EL_DELTA_DIM, sizeof *out);
    for (size_t column = 0; column < EL_DELTA_DIM; column += EL_DELTA_DIM / k->parts) {
        void *state = fresh(1, k->state_size);
        for (size_t t = 0; t < whole.count; t += piece) {
            const size_t at = t * EL_DELTA_DIM;
            k->run(state, &(el_delta_run){.q = whole.q + at,
                                          .k = whole.k + at,
                                          .v = whole.v + at + column,
                                          .decay = whole.decay + t,
                                          .beta = whole.beta + t,
                                          .out = out + at + column,
                                          .count = el_min(piece, whole.count - t)});
        }
        free(state);
    }
    return out;
}

static void set_length(float *row, float length)
{
    float squares = 0;
    for (size_t i = 0; i < EL_DELTA_DIM; i++)
        squares += row[i] * row[i];
    for (size_t i = 0; i < EL_DELTA_DIM; i++)
        row[i] *= length / sqrtf(squares);
}

/* Integer sums are largest where all keys and queries are one flat row, or one spike. */
typedef enum { RANDOM_KEYS, FLAT_KEYS, SPIKED_KEYS, KEY_SHAPES } key_shape;

/* Decays lie between exp(-fastest) and 1. */
static void check_delta_rule(check *c, size_t count, float fastest, key_shape shape)
{
    const size_t size = count * EL_DELTA_DIM;
    float *qkv = fresh(3 * size, sizeof *qkv), *gates = fresh(2 * count, sizeof *gates);
    about(c, "delta_rule over %zu tokens, with rates up to %g and keys of shape %d", count,
          (double)fastest, shape);
    draw_floats(c, qkv, 3 * size, 0.15f);
    for (size_t i = 0; shape != RANDOM_KEYS && i < 2 * size; i++)
        qkv[i] = shape == FLAT_KEYS || i % EL_DELTA_DIM == 5 ? 1.0f : 0.0f;
    /* Errors are measured against the largest result, which for one token is a multiple of k . q.
     * So that must not cancel. */
    memcpy(qkv, qkv + size, EL_DELTA_DIM * sizeof *qkv);
    for (size_t t = 0; t < 2 * count; t++)
        set_length(qkv + t * EL_DELTA_DIM, t < count ? 1 / sqrtf(EL_DELTA_DIM) : 1);
    draw_floats(c, gates, 2 * count, 1);
    for (size_t t = 0; t < count; t++) {
        gates[t] = expf(-fabsf(gates[t]) * fastest);
        gates[count + t] = fabsf(gates[count + t]);
    }
    const el_delta_run run = {qkv, qkv + size, qkv + 2 * size, gates, gates + count, NULL, count};
    float *plain = recur(&c->plain.float_recurrence, run, count);
    for (int rounded = 0; rounded < 2; rounded++) {
        const el_recurrence *k = rounded ? &c->tested.int8_recurrence : &c->tested.float_recurrence;
        float *got = recur(k, run, count), *in_pieces = recur(k, run, 1 + draw(c, 40));
        /* A half float's 11 bits would be off by 5e-4. In flat rows every element is rounded the
         * same way, and a result has three such rows as factors. */
        const float rounding = shape == FLAT_KEYS ? 3 * 5e-4f : 5e-4f;
        expect_near(c, got, plain, size, rounded ? rounding : 1e-5f);
        expect_near(c, got, in_pieces, size, 0);
        free(got);
        free(in_pieces);
    }
    float *whole = recur(&c->tested.int8_recurrence, run, count);
    float *in_strips = recur(&c->tested.int8_recurrence_in_strips, run, count);
    expect_near(c, in_strips, whole, size, 0);
    free(whole);
    free(in_strips);
    for (size_t i = 0; i < EL_DELTA_DIM; i++)
        qkv[size + i] = NAN;
    float *poisoned = recur(&c->tested.int8_recurrence, run, count);
    expect(c, isnan(poisoned[size - 1]), "a key's NaN was lost");
    free(poisoned);
    free(plain);
    free(qkv);
    free(gates);
}

typedef struct {
    size_t dim, keys;
    float *queries, *rows;
    size_t first_key[EL_QUERIES], end_key[EL_QUERIES];
} attention;

static float *attend(const el_attention *k, const attention *a, size_t queries, size_t keys)
{
    el_attention_tile *tile = fresh(1, sizeof *tile);
    float *out = fresh(EL_QUERIES * a->dim, sizeof *out);
    const size_t stride = k->floats_per_dim * a->dim + 2;
    float *rows = fresh(keys * stride, sizeof *rows);
    for (size_t i = 0; i < 2 * keys; i++)
        k->store(rows + i / 2 * stride, a->rows + i * a->dim, a->dim, i % 2);
    tile->count = queries;
    tile->dim = a->dim;
    tile->scale = 1 / sqrtf((float)a->dim);
    for (size_t q = 0; q < EL_QUERIES; q++) {
        for (size_t i = 0; i < a->dim; i++) /* an earlier task may have left anything */
            tile->rows[q][i] = q < queries ? a->queries[q * a->dim + i] / tile->scale : NAN;
        tile->first_key[q] = (float)a->first_key[q];
        tile->end_key[q] = (float)a->end_key[q];
    }
    k->begin(tile);
    for (el_key_block block = {0}; block.first < keys; block.first += EL_KEY_BLOCK) {
        block.count = el_min(EL_KEY_BLOCK, keys - block.first);
        for (size_t i = 0; i < block.count; i++)
            block.rows[i] = rows + (block.first + i) * stride;
        k->attend(tile, &block);
    }
    for (size_t q = 0; q < queries; q++)
        for (size_t i = 0; i < a->dim; i++)
            out[q * a->dim + i] = tile->rows[q][i] / tile->sum[q];
    free(tile);
    free(rows);
    return out;
}

static void check_attention(check *c, size_t dim, size_t keys, float sharpness, bool alike)
{
    attention a = {dim, keys, fresh(EL_QUERIES * dim, sizeof(float)),
                   fresh(keys * 2 * dim, sizeof(float))};
    about(c, "attention to %zu keys of %zu, sharpness %g", keys, dim, (double)sharpness);
    draw_floats(c, a.queries, EL_QUERIES * dim, sharpness / sqrtf((float)dim));
    draw_floats(c, a.rows, keys * 2 * dim, 2);
    for (size_t q = 0; q < EL_QUERIES; q++) {
        a.end_key[q] = q % 2 ? keys : 1 + draw(c, keys);
        a.first_key[q] = q % 3 ? 0 : draw(c, a.end_key[q]);
    }
    /* The sums are largest where all keys and values are one with the queries. */
    for (size_t i = 0; alike && i < keys * 2 * dim; i++)
        a.rows[i] = a.queries[i % (EL_QUERIES * dim)] = 1;
    float *plain = attend(&c->plain.float_attention, &a, EL_QUERIES, keys);
    for (int rounded = 0; rounded < 2; rounded++) {
        const el_attention *k = rounded ? &c->tested.int8_attention : &c->tested.float_attention;
        const size_t few = 1 + draw(c, EL_QUERIES - 1);
        float *got = attend(k, &a, EL_QUERIES, keys), *fewer = attend(k, &a, few, keys);
        float *without_hidden_keys = attend(k, &a, EL_QUERIES, a.end_key[0]);
        /* Rounding to a half float's 11 bits would move a score by about sharpness * 2e-4. */
        expect_near(c, got, plain, EL_QUERIES * dim, rounded ? 2e-4f * (2 + sharpness) : 5e-5f);
        expect_near(c, got, without_hidden_keys, dim, 0);
        expect_near(c, got, fewer, few * dim, 0);
        free(got);
        free(without_hidden_keys);
        free(fewer);
    }
    free(plain);
    free(a.queries);
    free(a.rows);
}

void check_mixers(check *c)
{
    static const size_t counts[] = {1, 2, 3, 7, 127, 128, 129, 300};
    static const float sizes[] = {1e-3f, 1, 10, 300};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
            check_elementwise(c, 32 * counts[i], sizes[s]);
            for (key_shape shape = 0; shape < KEY_SHAPES; shape++)
                check_delta_rule(c, counts[i], sizes[s], shape);
        }
        check_attention(c, EL_MAX_HEAD_DIM, counts[i], 2, false);
        check_attention(c, EL_MAX_HEAD_DIM, counts[i], 2, true);
        check_attention(c, 32 * (1 + (size_t)draw(c, 8)), counts[i], 30, false);
    }
}
