/* A backbone as the CPU holds it: packed weights, and the scratch whose size no prompt changes. */
#ifndef EL_CPU_MODEL_H
#define EL_CPU_MODEL_H

#include <stdatomic.h>

#include "engine/backends/cpu/cpu.h"
#include "engine/backends/tree.h"

/* The cosines and then the sines of each position, for one RoPE base. */
typedef struct {
    float base;
    float *rows;
    size_t positions, capacity;
} el_rope_table;

/* A layer's weights, by part. Each part is in the one array that suits its kind. */
typedef struct {
    const el_layer *shape;
    el_dense dense[EL_PART_COUNT];
    el_norm norm[EL_PART_COUNT];
    const float *floats[EL_PART_COUNT]; /* DeltaNet's convolution's are [block of 128][tap][128] */
    const el_rope_table *rope;          /* in the backbone; NULL for none */
} el_cpu_layer;

typedef struct {
    el_pages memory;
    el_cpu_layer *at;
    const el_cpu_layer *outer;
} el_cpu_layers;

/* Room for a chunk's encoded activations, in each format that is used. */
typedef struct {
    uint8_t *normed[EL_ACTIVATION_FORMATS]; /* the input of a mixer or of a feed-forward */
    uint8_t *inner[EL_ACTIVATION_FORMATS];  /* the input of its last matrix */
} el_step_buffers;

enum { EL_NORM_ROWS = 4 }; /* that are normed and then encoded together */

typedef struct {
    _Alignas(64) el_matmul_scratch matmul;
    el_attention_tile attention;
    float *tile[2]; /* each [chunk_rows][EL_MAX_HEAD_DIM], and long enough for EL_NORM_ROWS of x */
    uint64_t multiply_adds;
} el_worker;

/* Memory that one pass leaves for the next. New pages cost a fault each, and giving them back stops
 * every thread. */
typedef struct {
    el_pages blocks[4];
} el_spare_pages;

typedef struct el_piece el_piece;
typedef struct el_soloist el_soloist;

typedef struct {
    el_backend base;
    const el_backbone *shape;
    const el_kernels *kernels;
    const el_attention *attention;
    const el_recurrence *recurrence;
    el_pool *pool;
    el_mask mask;
    size_t shared_layers; /* the leading layers in which prompts share their common tokens */

    el_cpu_layers layers;

    el_precision precision;
    const el_tower *tower_shape;
    struct el_cpu_tower *tower; /* NULL until it is first used */

    el_rope_table *rope_tables; /* one for each base that the layers have */
    size_t rope_table_count;

    el_soloist *soloists;  /* see solo.h; NULL until they are needed */
    el_spare_pages *spare; /* NULL unless this is one of them */

    /* A pass goes through each step in chunks of rows. All that follows holds one chunk. */
    size_t chunk_rows;
    el_pages scratch;
    el_worker *workers;
    el_piece *pieces;
    el_step_buffers buffers;
    float *queries;
    float *decay, *beta;       /* [value head][row] */
    float *delta_heads;        /* see deltanet.c */
    atomic_size_t *parts_done; /* by head; each layer adds a whole head's worth */
} el_cpu;

/* The floats from one row of a buffer to the next. The extra cache line spreads the rows over the
 * cache's sets. */
static inline size_t el_padded(size_t width)
{
    return width + 16;
}

/* The floats that one KV head takes for each token's key and value. */
static inline size_t el_kv_stride(const el_cpu *cpu)
{
    return el_padded(cpu->attention->floats_per_dim * cpu->shape->head_dim);
}

static inline void el_set_visible_keys(el_attention_tile *tile, size_t lane, el_key_range visible)
{
    tile->first_key[lane] = (float)visible.first;
    tile->end_key[lane] = (float)visible.end;
}

size_t el_delta_state_size(const el_cpu *cpu);

/* The bytes that a layer without attention carries from token to token. */
static inline size_t el_state_size(const el_cpu *cpu)
{
    const el_backbone *b = cpu->shape;
    return b->architecture->recurrent_mixer == EL_SHORT_CONV
               ? (EL_SHORT_TAPS - 1) * b->width * sizeof(float)
               : el_delta_state_size(cpu);
}

/* The floats of el_cpu.delta_heads. */
size_t el_delta_scratch_size(const el_cpu *cpu);

/* Sets `scratch` and all that points into it. */
bool el_cpu_reserve_scratch(el_cpu *cpu, el_error *err);

/* Packs the layers' weights at the CPU's precision. Free them even after a failure. */
bool el_cpu_layers_load(el_cpu_layers *out, const el_cpu *cpu, const el_layers *layers,
                        el_pause pause, el_error *err);
void el_cpu_layers_free(el_cpu_layers *layers);

/* Packs a matrix with its LoRA merged in. */
bool el_cpu_pack_merged(const el_cpu *cpu, const el_matrix *matrix, const el_weight *w,
                        size_t worker, el_error *err);
bool el_cpu_run(el_backend *backend, el_pass *pass, el_error *err);

#endif
