/* An architecture is a table row: the names of a network's tensors and settings, and the choices
 * that set it apart. The rows are in architectures.c and tower_architectures.c. Binding turns a row
 * and a checkpoint into el_layers, which is what the back ends run. */
#ifndef EL_ARCHITECTURE_H
#define EL_ARCHITECTURE_H

#include "engine/weights/binder.h"

struct el_backbone;
struct el_tower;

/* How a tower's table of learned positions is stretched over a picture. */
typedef enum {
    EL_ALIGN_CORNERS, /* bilinear, from corner to corner */
    EL_ANTIALIASED    /* bilinear, as when an image is resized */
} el_resampling;

/* A vision transformer, with LayerNorm before each half of a layer, and its projector. */
typedef struct {
    const char *name; /* the projector's type in GGUF */

    const char *stems[EL_MAX_STEMS];
    el_key layers; /* what comes before a layer's number */
    el_tensor_name patch_embedding, position_embedding;
    el_tensor_name parts[EL_PART_COUNT];
    /* EL_FINAL_NORM norms each patch. The patches of a token then go side by side through the parts
     * of a feed-forward, or if there is no EL_FFN_DOWN, through EL_FFN_UP alone. */
    el_tensor_name projector[EL_PART_COUNT];

    size_t frames; /* that one patch spans */
    el_resampling resampling;
    bool needs_mrope;   /* in the backbone */
    bool channels_last; /* a folder has the patch embedding as [width][y][x][channel] */

    const char *depth_key, *heads_key; /* in a folder's vision_config */
    /* Reads the geometry and the projector's sizes. */
    bool (*read_settings)(struct el_tower *tower, const el_source *source);
} el_tower_architecture;

typedef enum {
    EL_ROPE,
    EL_MROPE,            /* RoPE over time, height and width, if the settings have those sections */
    EL_LEARNED_POSITIONS /* a table, whose rows are added to the embeddings */
} el_position_scheme;

/* Where safetensors and GGUF store the same model differently. */
typedef struct {
    bool norms_minus_one;   /* every norm's weights but EL_DELTA_NORM's are stored as w - 1 */
    bool rate_is_log;       /* EL_DELTA_RATE holds log(-rate) */
    bool tiled_value_heads; /* value head h pairs with key head h % keys, not h / (values / keys) */
    bool interleaved_rope;  /* RoPE pairs 2j with 2j + 1, not j with j + rope_dim / 2 */
} el_storage;

/* A head of ordinary pre-norm layers, as Laya has, which the back ends run as the backbone's last.
 * They have no RoPE, and the backbone's final norm is the first one's EL_ENTRY_NORM. */
typedef struct {
    const char *folder_layers; /* what comes before a layer's number; GGUF counts on */
    el_key count_key;          /* in a folder, of el_checkpoint.package */
    size_t usual_count;        /* in a folder */
    el_tensor_name parts[EL_PART_COUNT];
    el_activation activation;
    size_t head_dim, widening; /* the feed-forward is so many times the width */
} el_head_layers;

/* A backbone. */
typedef struct {
    const char *name;
    /* The values of model_type or general.architecture that identify it, with ", " between them.
     * The second list counts for GGUF alone. */
    const char *types, *gguf_types;

    const char *stems[EL_MAX_STEMS];
    el_key layers; /* what comes before a layer's number */
    el_tensor_name embedding, position_embedding, type_embedding;
    /* A part that has no name is left out: a feed-forward's gate, QK-norm, or an outer norm. */
    el_tensor_name parts[EL_PART_COUNT];
    el_storage in_folder, in_gguf;

    el_norm_kind norm;
    bool post_norm;
    el_activation activation;
    el_position_scheme positions;
    bool output_gate; /* of attention: each head's queries are followed by as many gates */

    /* A hybrid has this mixer in the layers of this type, and attention in the others. A folder
     * that lists no types has attention in every `attention_interval`-th layer. */
    el_mixer recurrent_mixer;
    const char *recurrent_layer_type;
    size_t attention_interval;
    bool skips_first_norm; /* the first layer has no EL_MIXER_NORM, since the embeddings have one */
    bool lays_out_layers;  /* read_settings() reads the layers' types, windows and RoPE bases */

    /* The names and default values of settings */
    const char *activation_key;
    const char *ffn_width_key; /* one that goes before intermediate_size, or NULL */
    el_key epsilon_key;
    float epsilon, rope_base;
    float rope_share; /* of a head's values that RoPE rotates */

    /* Reads the settings that only this architecture has, after the others. May be NULL. */
    bool (*read_settings)(struct el_backbone *backbone, const el_source *source);

    const el_head_layers *head_layers;           /* that its decision models have, or NULL */
    const el_tower_architecture *(*tower)(void); /* the one that goes with it, or NULL */
} el_architecture;

/* NULL after the last. */
const el_architecture *el_architecture_at(size_t index);

const el_tower_architecture *el_qwen_tower(void);
const el_tower_architecture *el_lfm2_tower(void);
const el_tower_architecture *el_idefics3_tower(void);

#endif
