/* A checkpoint read as a language model's backbone: its sizes, and its tensors by role. Qwen3.5,
 * Qwen3, LFM2 and Llama (SmolLM2) are one pre-norm decoder with a few switches. */
#ifndef EL_BACKBONE_H
#define EL_BACKBONE_H

#include "engine/weights/checkpoint.h"

enum { EL_MAX_LAYERS = 256, EL_SHORT_TAPS = 3 };

/* What mixes the tokens in a layer. All but attention carry a state from token to token. */
typedef enum { EL_ATTENTION, EL_DELTANET, EL_SHORT_CONV } el_mixer;

typedef enum {
    /* In every layer */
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
    EL_PART_COUNT
} el_part;

typedef struct {
    const el_tensor *tensor; /* NULL if the layer has no such part */
    size_t rows, columns;
    bool matrix;                /* if not, a small tensor that is used as floats */
    size_t first_row;           /* in the tensor, which may hold several matrices */
    const el_tensor *down, *up; /* an adapter's [rank][columns] and [rows][rank], or NULL */
} el_weight;

typedef struct {
    const char *architecture; /* "qwen3.5", "qwen3", "lfm2" or "llama" */
    size_t layer_count, width, ffn_width, vocabulary, context;
    size_t heads, kv_heads, head_dim, rope_dim;
    size_t delta_key_heads, delta_value_heads;
    float epsilon, rope_base;
    el_mixer mixers[EL_MAX_LAYERS];

    bool is_lfm2;
    bool gated_attention; /* each head's queries are followed by as many gates */
    bool qk_norm;
    bool mrope; /* of positions, as Qwen's pictures need */

    /* Where GGUF and safetensors store the same model differently */
    bool norms_less_one;    /* add 1 to the weights of every norm but EL_DELTA_NORM */
    bool rate_is_log;       /* EL_DELTA_RATE holds log(-rate) */
    bool tiled_value_heads; /* value head h pairs with key head h % keys, not h / (values / keys) */
    bool interleaved_rope;  /* the rotation pairs 2j with 2j + 1, not j with j + rope_dim / 2 */

    size_t adapter_rank;
    float adapter_scale;

    const el_tensor *embedding, *final_norm;
    el_weight (*layers)[EL_PART_COUNT];
} el_backbone;

/* Reads the sizes and switches from the checkpoint's settings alone. */
bool el_backbone_read_settings(el_backbone *backbone, const el_checkpoint *checkpoint,
                               el_error *err);

/* Finds and checks every tensor. A tensor in a layer that would go unused is an error, since the
 * answers would be wrong. */
bool el_backbone_bind(el_backbone *backbone, const el_checkpoint *checkpoint, el_error *err);

/* The last step of that. */
bool el_backbone_bind_adapter(el_backbone *backbone, const el_checkpoint *checkpoint,
                              el_error *err);

/* Reads a part that is not a matrix into rows * columns floats, with the conventions above
 * resolved: a norm's weights multiply as they are, and the rate is negative. EL_PART_COUNT stands
 * for the final norm. */
bool el_backbone_read_floats(float *out, const el_backbone *backbone, size_t layer, el_part part,
                             el_error *err);

void el_backbone_free(el_backbone *backbone);

#endif
