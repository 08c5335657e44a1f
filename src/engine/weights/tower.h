/* A checkpoint read as a vision tower, Qwen3.5's or LFM2-VL's SigLIP 2: its sizes, and its tensors
 * by role. */
#ifndef EL_TOWER_H
#define EL_TOWER_H

#include "engine/weights/backbone.h"

enum {
    EL_PATCH_SIDE = 16,
    EL_PATCH_VALUES = 3 * EL_PATCH_SIDE * EL_PATCH_SIDE, /* of one frame */
    EL_MERGED = 4,                                       /* patches to a token */
    EL_MAX_POSITION_SIDE = 48,                           /* of the table of learned positions */
    EL_MAX_TOWER_BLOCKS = 64
};

typedef enum {
    EL_TOWER_ATTN_NORM,
    EL_TOWER_QKV, /* or the queries alone, if the next two are there */
    EL_TOWER_K,
    EL_TOWER_V,
    EL_TOWER_ATTN_OUT,
    EL_TOWER_FFN_NORM,
    EL_TOWER_JOINED_NORM, /* over the patches of a token */
    EL_TOWER_UP,
    EL_TOWER_DOWN,
    EL_TOWER_PARTS
} el_tower_part;

/* weight . x + bias, or for a norm, whose `columns` is 1, weight * x + bias. */
typedef struct {
    const el_tensor *weight, *bias; /* NULL if the block has no such part */
    size_t rows, columns;
} el_affine;

typedef struct {
    bool is_siglip; /* which takes one frame, and turns no queries or keys */
    size_t depth, width, ffn_width, heads, head_dim, position_side, merger_width, out_width;
    float epsilon, rope_base;

    /* One for each frame, [width][channel][y][x], or one alone, [width][channel][frame][y][x] */
    const el_tensor *patch_weights[2];
    bool channels_last; /* [width][y][x][channel] */
    const el_tensor *patch_bias, *positions;
    /* After the `depth` blocks comes the merger, which has only the parts from EL_TOWER_FFN_NORM
     * on. */
    el_affine blocks[EL_MAX_TOWER_BLOCKS + 1][EL_TOWER_PARTS];
} el_tower;

/* Whether a model's folder holds a tower of any kind. */
bool el_has_tower(const el_checkpoint *checkpoint);

/* Finds and checks it in a folder or a projector's GGUF file. */
bool el_tower_bind(el_tower *tower, const el_checkpoint *checkpoint, const el_backbone *backbone,
                   el_error *err);

/* Reads one frame's weights as [width][EL_PATCH_VALUES] floats. */
bool el_tower_read_patch_weights(float *out, const el_tower *tower, size_t frame, el_error *err);

/* The first step of binding: its sizes, from the settings. */
bool el_tower_read_settings(el_tower *tower, const el_checkpoint *checkpoint,
                            const el_backbone *backbone, el_error *err);

/* The path of the projector beside a model's GGUF file, in `arena`, or NULL if there is none. */
bool el_find_projector(const char **path, const char *model, el_arena *arena, el_error *err);

#endif
