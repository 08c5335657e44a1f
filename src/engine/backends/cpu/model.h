/* A backbone as the CPU holds it: packed weights, and the scratch whose size no prompt changes. */
#ifndef EL_CPU_MODEL_H
#define EL_CPU_MODEL_H

#include <float.h>
#include <stdatomic.h>

#include "engine/backends/cpu/cpu.h"

typedef struct {
    el_matrix matrix[EL_PART_COUNT];
    float *floats[EL_PART_COUNT]; /* DeltaNet's convolution's are [block of 128][tap][128] */
} el_cpu_layer;

typedef struct {
    _Alignas(64) el_matmul_scratch matmul;
    el_attention_tile attention;
    float *tile[2]; /* each [chunk_rows][EL_MAX_HEAD_DIM], and long enough for a row of x */
    uint64_t multiply_adds;
} el_worker;

typedef struct el_piece el_piece;

typedef struct {
    el_backend base;
    const el_backbone *shape;
    const el_kernels *kernels;
    const el_attention *attention;
    el_pool *pool;
    el_mask mask;
    size_t shared_layers; /* the leading layers in which prompts share their common tokens */

    el_pages weights;
    el_cpu_layer *layers;
    float *final_norm;

    el_precision precision;
    const el_tower *tower_shape;
    struct el_cpu_tower *tower; /* NULL until it is first used */

    float *rope; /* for each position, the cosines and then the sines */
    size_t rope_positions, rope_capacity;

    /* A pass goes through each step in chunks of rows. All that follows holds one chunk. */
    size_t chunk_rows;
    el_pages scratch;
    el_worker *workers;
    el_piece *pieces;
    uint8_t *normed[EL_ACTIVATION_FORMATS]; /* the input of a mixer or of the feed-forward part */
    uint8_t *inner[EL_ACTIVATION_FORMATS];  /* the input of its last matrix */
    float *queries;
    float *decay, *beta;       /* [value head][row] */
    float *delta_heads;        /* see deltanet.c */
    atomic_size_t *parts_done; /* by head; each layer adds a whole head's worth */
} el_cpu;

/* The floats in a row of queries, with their gates. */
static inline size_t el_query_width(const el_backbone *b)
{
    return (b->gated_attention ? 2 : 1) * b->heads * b->head_dim;
}

/* The floats from one row of a buffer to the next. The extra cache line spreads the rows over the
 * cache's sets. */
static inline size_t el_padded(size_t width)
{
    return width + 16;
}

/* The floats that one key head takes for each token's key and value. */
static inline size_t el_kv_stride(const el_cpu *cpu)
{
    return el_padded(cpu->attention->floats_per_dim * cpu->shape->head_dim);
}

/* Begins one of a tile's queries, which sees the first `visible` keys. If none, it is not read. */
static inline void el_set_query(el_attention_tile *tile, size_t lane, const float *query,
                                size_t dim, float scale, size_t visible)
{
    for (size_t i = 0; i < dim; i++)
        tile->query[i][lane] = visible ? query[i] * scale : 0;
    memset(tile->out[lane], 0, dim * sizeof(float));
    tile->max[lane] = -FLT_MAX;
    tile->sum[lane] = 0;
    tile->first_key[lane] = 0;
    tile->end_key[lane] = (float)visible;
}

size_t el_delta_state_size(const el_backbone *b);

/* The bytes that a layer without attention carries from token to token. */
static inline size_t el_state_size(const el_backbone *b)
{
    return b->is_lfm2 ? (EL_SHORT_TAPS - 1) * b->width * sizeof(float) : el_delta_state_size(b);
}

/* The floats of el_cpu.delta_heads. */
size_t el_delta_scratch_size(const el_cpu *cpu);

bool el_cpu_load_weights(el_cpu *cpu, const el_cpu_settings *settings, el_error *err);
/* Packs rows of a tensor from `first_row` on, and gives the file's pages back as it goes, so that
 * the two copies are never both resident. */
void el_cpu_pack(const el_cpu *cpu, const el_matrix *matrix, const el_tensor *tensor,
                 size_t first_row, size_t worker);
/* The same for a matrix with an adapter. False when out of memory. */
bool el_cpu_pack_merged(const el_cpu *cpu, const el_matrix *matrix, const el_weight *w,
                        size_t worker);
bool el_cpu_run(el_backend *backend, el_pass *pass, el_error *err);

/* Hands out cache-aligned parts of one allocation. With a NULL base it only adds up their sizes. */
typedef struct {
    uint8_t *base;
    size_t used;
} el_carver;

static inline void *el_carve(el_carver *carver, size_t count, size_t size)
{
    const size_t at = carver->used;
    carver->used += el_round_up(count * size, 64);
    return carver->base ? carver->base + at : NULL;
}

#endif
