/* A transformer layer as data: what it computes, and where its weights lie in a checkpoint. Both
 * back ends run the backbone and the vision tower from this description alone.
 *
 *     pre-norm:    x += mixer(mixer_norm(x));        x += ffn(ffn_norm(x))
 *     post-norm:   x = mixer_norm(x + mixer(x));     x = ffn_norm(x + ffn(x))
 *
 *     ffn(u) = down(activation(gate(u)) * up(u)),  or without a gate, down(activation(up(u)))
 *
 * A norm that a layer lacks is the identity. */
#ifndef EL_LAYER_H
#define EL_LAYER_H

#include "engine/kernels/dense.h"
#include "engine/weights/checkpoint.h"

enum { EL_MAX_LAYERS = 256, EL_SHORT_TAPS = 3, EL_PROMPT_TYPES = 3 };

/* What mixes the tokens in a layer. All but attention carry a state from token to token. */
typedef enum { EL_ATTENTION, EL_DELTANET, EL_SHORT_CONV, EL_MIXER_COUNT } el_mixer;

/* The roles of a layer's weights. In each group, the matrices that read the normed rows come first,
 * and the one that writes back to x follows them. */
typedef enum {
    EL_MIXER_NORM,
    EL_FFN_NORM,
    EL_FFN_GATE,
    EL_FFN_UP,
    EL_FFN_DOWN,
    /* Softmax attention */
    EL_ATTN_Q,
    EL_ATTN_K,
    EL_ATTN_V,
    EL_ATTN_OUT,
    EL_ATTN_Q_NORM,
    EL_ATTN_K_NORM,
    /* Gated DeltaNet */
    EL_DELTA_QKV,
    EL_DELTA_Z,
    EL_DELTA_A,
    EL_DELTA_B,
    EL_DELTA_OUT,
    EL_DELTA_CONV,
    EL_DELTA_RATE,
    EL_DELTA_DT_BIAS,
    EL_DELTA_NORM,
    /* Gated short convolution */
    EL_SHORT_IN,
    EL_SHORT_OUT,
    EL_SHORT_KERNEL,
    /* Before a layer that begins a head: x = entry_norm(x) + the row for the prompt's type */
    EL_ENTRY_NORM,
    EL_ENTRY_TYPES,
    /* Before the first layer and after the last; see el_layers.outer */
    EL_EMBEDDING_NORM,
    EL_FINAL_NORM,
    EL_PART_COUNT
} el_part;

typedef enum { EL_MATRIX, EL_NORM, EL_FLOATS } el_weight_kind;

/* How a file stores a small tensor's value w. */
typedef enum { EL_STORED_AS_IS, EL_STORED_MINUS_ONE, EL_STORED_LOG_OF_NEGATIVE } el_stored_as;

typedef struct {
    el_weight_kind kind;
    size_t rows, columns;    /* a norm has one row */
    const el_tensor *tensor; /* NULL if the layer has no such part */
    const el_tensor *bias;   /* or NULL */
    size_t first_row;        /* in both tensors, which may hold several matrices */
    el_stored_as stored_as;
    el_norm_kind norm;
    float epsilon;
    const el_tensor *lora_a, *lora_b; /* [rank][columns] and [rows][rank], or NULL */
} el_weight;

typedef struct {
    el_mixer mixer;
    bool post_norm;
    el_activation activation;
    size_t window;   /* attention sees no token that is further away; 0 for no limit */
    float rope_base; /* 0 for no RoPE */
    el_weight parts[EL_PART_COUNT];
} el_layer;

/* Zeroed, there are none. Release `at` with free(). */
typedef struct {
    el_layer *at;
    size_t count;
    el_layer outer; /* the weights outside the layers: the outer norms, and a tower's projector */
} el_layers;

/* For going through all weights: `outer` has the index `count`. */
static inline const el_layer *el_layer_at(const el_layers *layers, size_t index)
{
    return index < layers->count ? &layers->at[index] : &layers->outer;
}

static inline bool el_has_part(const el_layer *layer, el_part part)
{
    return layer->parts[part].tensor;
}

static inline el_weight el_matrix_weight(size_t rows, size_t columns)
{
    return (el_weight){.kind = EL_MATRIX, .rows = rows, .columns = columns};
}

static inline el_weight el_norm_weight(el_norm_kind norm, size_t size, float epsilon)
{
    return (el_weight){
        .kind = EL_NORM, .rows = 1, .columns = size, .norm = norm, .epsilon = epsilon};
}

static inline el_weight el_floats_weight(size_t rows, size_t columns)
{
    return (el_weight){.kind = EL_FLOATS, .rows = rows, .columns = columns};
}

static inline size_t el_bias_size(const el_weight *w)
{
    return w->kind == EL_MATRIX ? w->rows : w->columns;
}

/* Reads a weight that is no matrix as rows * columns floats, with `stored_as` undone. */
bool el_read_weight(float *out, const el_weight *w, el_error *err);

/* Reads el_bias_size() floats. The weight must have a bias. */
bool el_read_bias(float *out, const el_weight *w, el_error *err);

/* What one thread packs matrices with. */
typedef struct {
    const el_kernels *kernels; /* these two are used only if the type changes */
    el_matmul_scratch *scratch;
    el_pages rows; /* a few panels of the file. It grows as needed; free it after the last matrix */
} el_packer;

/* Fills a dense layer's matrix from a tensor's rows, from `first_row` on. */
bool el_pack_dense(el_packer *packer, const el_dense *dense, const el_tensor *tensor,
                   size_t first_row, el_error *err);

#endif
