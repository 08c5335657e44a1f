/* Norms, gates, the recurrence and attention in plain C, written as their equations are. */
#include <float.h>
#include <math.h>

#include "engine/kernels/kernels.h"

static float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

static void rms_norm(float *out, const float *x, const float *weight, size_t n, float epsilon)
{
    double squares = 0;
    for (size_t i = 0; i < n; i++)
        squares += (double)x[i] * x[i];
    const float gain = 1 / sqrtf((float)squares / (float)n + epsilon);
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] * gain * weight[i];
}

static void rms_norm_rows(float *x, const float *weight, size_t rows, size_t n, float epsilon)
{
    for (size_t r = 0; r < rows; r++)
        rms_norm(x + r * n, x + r * n, weight, n, epsilon);
}

static void layer_norm(float *out, const float *x, const float *weight, const float *bias, size_t n,
                       double epsilon)
{
    double mean = 0, variance = 0;
    for (size_t i = 0; i < n; i++)
        mean += x[i];
    mean /= (double)n;
    for (size_t i = 0; i < n; i++)
        variance += (x[i] - mean) * (x[i] - mean);
    variance /= (double)n;
    const double gain = 1 / sqrt(variance + epsilon);
    for (size_t i = 0; i < n; i++)
        out[i] = (float)((x[i] - mean) * gain) * weight[i] + bias[i];
}

static void silu(float *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] * sigmoid(x[i]);
}

static void gelu(float *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] / 2 * (1 + erff(x[i] * (float)M_SQRT1_2));
}

static void gelu_tanh(float *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        const double u = x[i];
        out[i] = (float)(u / 2 * (1 + tanh(sqrt(2 / M_PI) * (u + 0.044715 * u * u * u))));
    }
}

static void relu(float *out, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] < 0 ? 0 : x[i];
}

static void multiply(float *out, const float *x, const float *y, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] * y[i];
}

static void scale(float *out, const float *x, float factor, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] * factor;
}

static float dot(const float *x, const float *y, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)x[i] * y[i];
    return (float)sum;
}

static void add(float *out, const float *x, const float *y, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] + y[i];
}

static void silu_gate(float *out, const float *x, const float *gate, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] * gate[i] * sigmoid(gate[i]);
}

static void sigmoid_gate(float *out, const float *x, const float *gate, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] * sigmoid(gate[i]);
}

static void conv_silu(float *out, const float *const rows[EL_CONV_TAPS], const float *taps,
                      size_t n)
{
    for (size_t i = 0; i < n; i++) {
        float sum = 0;
        for (size_t j = 0; j < EL_CONV_TAPS; j++)
            sum += taps[j * n + i] * rows[j][i];
        out[i] = sum * sigmoid(sum);
    }
}

static void delta_rule(void *strip, const el_delta_run *run)
{
    el_delta_strip *state = strip;
    for (size_t t = 0; t < run->count; t++) {
        const size_t at = t * EL_DELTA_DIM;
        float delta[EL_DELTA_STRIP] = {0}, out[EL_DELTA_STRIP] = {0};
        for (size_t i = 0; i < EL_DELTA_DIM; i++) {
            for (size_t j = 0; j < EL_DELTA_STRIP; j++) {
                state->cells[i][j] *= run->decay[t];
                delta[j] += state->cells[i][j] * run->k[at + i];
            }
        }
        for (size_t j = 0; j < EL_DELTA_STRIP; j++)
            delta[j] = run->beta[t] * (run->v[at + j] - delta[j]);
        for (size_t i = 0; i < EL_DELTA_DIM; i++) {
            for (size_t j = 0; j < EL_DELTA_STRIP; j++) {
                state->cells[i][j] += run->k[at + i] * delta[j];
                out[j] += state->cells[i][j] * run->q[at + i];
            }
        }
        memcpy(run->out + at, out, sizeof out);
    }
}

static void store_head(float *row, const float *head, size_t dim, bool is_value)
{
    memcpy(row + is_value * dim, head, dim * sizeof *head);
}

static void begin_queries(el_attention_tile *tile)
{
    for (size_t q = 0; q < EL_QUERIES; q++) {
        for (size_t i = 0; i < tile->dim; i++) {
            tile->query[i][q] = q < tile->count ? tile->rows[q][i] * tile->scale : 0;
            tile->rows[q][i] = 0;
        }
        tile->max[q] = -FLT_MAX;
        tile->sum[q] = 0;
    }
}

static void attend(el_attention_tile *tile, const el_key_block *keys)
{
    for (size_t j = 0; j < keys->count; j++) {
        const float *key = keys->rows[j], *value = key + tile->dim;
        float score[EL_QUERIES] = {0}, fade[EL_QUERIES], weight[EL_QUERIES];
        for (size_t i = 0; i < tile->dim; i++)
            for (size_t q = 0; q < EL_QUERIES; q++)
                score[q] += key[i] * tile->query[i][q];
        for (size_t q = 0; q < EL_QUERIES; q++) {
            const float place = (float)(keys->first + j);
            if (place < tile->first_key[q] || place >= tile->end_key[q])
                score[q] = -INFINITY;
            const float max = fmaxf(tile->max[q], score[q]);
            fade[q] = expf(tile->max[q] - max);
            weight[q] = expf(score[q] - max);
            tile->max[q] = max;
            tile->sum[q] = tile->sum[q] * fade[q] + weight[q];
        }
        for (size_t q = 0; q < tile->count; q++)
            for (size_t i = 0; i < tile->dim; i++)
                tile->rows[q][i] = tile->rows[q][i] * fade[q] + value[i] * weight[q];
    }
}

void el_fill_scalar_mixers(el_kernels *kernels)
{
    kernels->rms_norm = rms_norm;
    kernels->rms_norm_rows = rms_norm_rows;
    kernels->layer_norm = layer_norm;
    kernels->activate[EL_SILU] = silu;
    kernels->activate[EL_GELU] = gelu;
    kernels->activate[EL_GELU_TANH] = gelu_tanh;
    kernels->activate[EL_RELU] = relu;
    kernels->multiply = multiply;
    kernels->scale = scale;
    kernels->dot = dot;
    kernels->add = add;
    kernels->silu_gate = silu_gate;
    kernels->sigmoid_gate = sigmoid_gate;
    kernels->conv_silu = conv_silu;
    kernels->float_recurrence = kernels->int8_recurrence = kernels->int8_recurrence_in_strips =
        (el_recurrence){.parts = EL_DELTA_DIM / EL_DELTA_STRIP,
                        .state_size = sizeof(el_delta_strip),
                        .run = delta_rule};
    kernels->float_attention = kernels->int8_attention = (el_attention){
        .floats_per_dim = 2, .store = store_head, .begin = begin_queries, .attend = attend};
}
