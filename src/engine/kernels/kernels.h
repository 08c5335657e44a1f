/* The arithmetic of a forward pass, as a table that each instruction set fills.
 *
 * A kernel allocates nothing, starts no thread and cannot fail. What it gives for one row, or one
 * query, never depends on the rows beside it, which is what makes answers repeatable. Lengths are
 * multiples of 32, though plain C's norms and elementwise kernels take any, and no pointer needs
 * alignment beyond its type's. */
#ifndef EL_KERNELS_H
#define EL_KERNELS_H

#include "engine/kernels/panel.h"

typedef enum {
    EL_ISA_SCALAR,
    EL_ISA_AVX2,
    EL_ISA_AVXVNNI,
    EL_ISA_AVX512,
    EL_ISA_NEON,
    EL_ISA_COUNT
} el_isa;

/* ---- Matmul ---- */

/* How activations are encoded for a matmul. */
typedef enum {
    EL_ACTIVATIONS_F32,
    EL_ACTIVATIONS_BF16,
    EL_ACTIVATIONS_Q8,
    EL_ACTIVATIONS_QUADS,
    EL_ACTIVATIONS_STEPPED,
    EL_ACTIVATION_FORMATS
} el_activation_format;

/* A group whose largest magnitude is below this rounds to zero: its inverse could overflow. */
#define EL_SMALLEST_SCALED 1e-30f

/* One matmul call covers at most this many inputs, so that its weights stay in the L1 cache. */
enum { EL_SLICE = 512 };

typedef struct {
    el_coded_group coded[EL_SLICE / EL_GROUP];
    float floats[EL_SLICE][EL_PANEL];
    uint32_t pairs[EL_SLICE / 2][EL_PANEL];
    el_stepped_group stepped[EL_SLICE / 2 / EL_GROUP];
} el_matmul_scratch;

typedef struct {
    uint8_t *out;
    size_t out_stride; /* bytes */
    const float *x;
    size_t x_stride; /* floats */
    size_t rows, columns;
} el_encode_args;

/* out[row][0..32) (+)= in[row] . panel^T, over a slice of the inputs. */
typedef struct {
    el_type type;
    const void *weights;
    size_t groups;
    const uint8_t *in;
    size_t in_stride; /* bytes */
    size_t rows;
    float *out;
    size_t out_stride; /* floats */
    bool add;
    const float *bias;   /* for the panel's outputs, added last; or NULL */
    const uint8_t *next; /* weights to prefetch meanwhile */
    size_t next_size;
    el_matmul_scratch *scratch;
} el_matmul_args;

/* ---- Activation functions ---- */

typedef enum {
    EL_SILU,
    EL_GELU,      /* the exact form, with erf */
    EL_GELU_TANH, /* the approximation with tanh */
    EL_RELU,
    EL_ACTIVATION_COUNT
} el_activation;

/* ---- Gated DeltaNet ---- */

enum { EL_DELTA_DIM = 128, EL_DELTA_STRIP = 32, EL_CONV_TAPS = 4 };

/* 32 columns of one head's state S, which stand for carry * cells. */
typedef struct {
    float cells[EL_DELTA_DIM][EL_DELTA_STRIP];
    float carry; /* 0 at the start of a prompt, where it stands for 1 */
    float padding[15];
} el_delta_strip;

/* For each token:  S = decay * S;  S += k (beta * (v - S^T k))^T;  out = S^T q.
 * Rows of q, k, v and out are EL_DELTA_DIM apart; v and out point at the part's columns. Those of k
 * and q are normalised, to lengths of at most 1 and 1 / sqrt(EL_DELTA_DIM). */
typedef struct {
    const float *q, *k, *v;
    const float *decay, *beta;
    float *out;
    size_t count;
} el_delta_run;

/* A way to run the recurrence. It cuts a head's columns into parts that do not affect each other,
 * each with a state of its own. A zeroed state begins a prompt. */
typedef struct {
    size_t parts, state_size;
    void (*run)(void *state, const el_delta_run *run);
} el_recurrence;

/* ---- Attention ---- */

enum { EL_QUERIES = 32, EL_KEY_BLOCK = 128, EL_MAX_HEAD_DIM = 256 };

/* Up to 32 queries on their way through their keys. */
typedef struct {
    /* A row is a query at first, and in the end its result times `sum`. The extra cache line
     * spreads the rows over the cache's sets. */
    float rows[EL_QUERIES][EL_MAX_HEAD_DIM + 16];
    float sum[EL_QUERIES];
    /* Each query sees the keys from its `first_key` up to, but not including, its `end_key`. */
    float first_key[EL_QUERIES], end_key[EL_QUERIES];

    /* The kernel's scratch */
    float query[EL_MAX_HEAD_DIM][EL_QUERIES];
    float weight[EL_KEY_BLOCK][EL_QUERIES], max[EL_QUERIES], fade[EL_QUERIES];
    float query_scale[EL_QUERIES], weight_scale[EL_QUERIES];
    uint32_t query_pairs[EL_MAX_HEAD_DIM / 2][EL_QUERIES];
    uint32_t weight_pairs[EL_KEY_BLOCK / 2][EL_QUERIES], value_pairs[EL_KEY_BLOCK / 2][32];

    size_t count, dim;
    float scale; /* on every score */
} el_attention_tile;

/* Keys `first` to `first + count` of a prompt. `first` is a multiple of EL_KEY_BLOCK. */
typedef struct {
    const float *rows[EL_KEY_BLOCK];
    size_t first, count;
} el_key_block;

/* A KV cache format: how to store a token's key and value in a row, and attend to such rows. */
typedef struct {
    size_t floats_per_dim; /* a row takes so many floats for each element of a head, and two more */
    void (*store)(float *row, const float *head, size_t dim, bool is_value);
    /* Takes the queries from their rows. The tile has its count, dim, scale and ranges of keys. */
    void (*begin)(el_attention_tile *tile);
    /* Folds a block into the tile. A prompt's blocks come in order. */
    void (*attend)(el_attention_tile *tile, const el_key_block *keys);
} el_attention;

typedef struct el_kernels {
    el_isa isa;

    /* Dequantises a slice of any panel into scratch->floats. */
    void (*expand)(el_matmul_scratch *scratch, el_type type, const void *panel, size_t groups);
    /* Rounds expanded weights as Q8_0 defines. */
    void (*quantize)(el_q8_group *out, const el_matmul_scratch *scratch, size_t groups);

    void (*encode[EL_ACTIVATION_FORMATS])(void *out, const float *x, size_t n);
    /* The same, faster on several rows. It may be NULL. */
    void (*encode_rows[EL_ACTIVATION_FORMATS])(const el_encode_args *p);
    void (*matmul[EL_ACTIVATION_FORMATS])(const el_matmul_args *p);
    el_activation_format format_for_8_bits; /* what weights with 8-bit codes are multiplied by */
    bool has_bf16;                          /* in hardware; plain C emulates it */
    /* Multiplies 8-bit numbers in registers as fast as it can, and returns how many. May be NULL.
     */
    size_t (*peak)(size_t rounds);

    /* out = x / sqrt(mean(x^2) + epsilon) * weight. `out` may be `x`, here and below. */
    void (*rms_norm)(float *out, const float *x, const float *weight, size_t n, float epsilon);
    /* The same in place, for `rows` of them that follow one another. */
    void (*rms_norm_rows)(float *x, const float *weight, size_t rows, size_t n, float epsilon);
    /* out = (x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias */
    void (*layer_norm)(float *out, const float *x, const float *weight, const float *bias, size_t n,
                       double epsilon);
    /* out = activation(x) */
    void (*activate[EL_ACTIVATION_COUNT])(float *out, const float *x, size_t n);
    /* out = x + y */
    void (*add)(float *out, const float *x, const float *y, size_t n);
    /* out = x * y */
    void (*multiply)(float *out, const float *x, const float *y, size_t n);
    float (*dot)(const float *x, const float *y, size_t n);
    /* out = x * factor */
    void (*scale)(float *out, const float *x, float factor, size_t n);
    /* out = x * silu(gate) */
    void (*silu_gate)(float *out, const float *x, const float *gate, size_t n);
    /* out = x * sigmoid(gate) */
    void (*sigmoid_gate)(float *out, const float *x, const float *gate, size_t n);
    /* out = silu(sum of taps[j] * rows[j]); taps is [EL_CONV_TAPS][n]. */
    void (*conv_silu)(float *out, const float *const rows[EL_CONV_TAPS], const float *taps,
                      size_t n);

    el_recurrence float_recurrence;
    el_recurrence int8_recurrence; /* for int8 precision: in 16 bits where that is faster */
    el_recurrence int8_recurrence_in_strips; /* the same bits, for more threads than heads */
    el_attention float_attention;
    el_attention int8_attention; /* likewise */
} el_kernels;

const char *el_isa_name(el_isa isa);
/* Whether this build has the set, and this CPU and system can run it. */
bool el_isa_available(el_isa isa);
el_isa el_isa_best(void);
/* `isa` must be available. */
void el_kernels_init(el_kernels *kernels, el_isa isa);

/* Each replaces the entries that its instructions do better. */
void el_fill_scalar_matmul(el_kernels *kernels);
void el_fill_scalar_mixers(el_kernels *kernels);
void el_fill_avx2(el_kernels *kernels);
void el_fill_avxvnni(el_kernels *kernels);
void el_fill_avx512(el_kernels *kernels);
void el_fill_avx512_vnni(el_kernels *kernels);
void el_fill_avx512_bf16(el_kernels *kernels);
void el_fill_neon(el_kernels *kernels);
void el_fill_neon_i8mm(el_kernels *kernels);

#endif
