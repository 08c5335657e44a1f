/* A checkpoint read as Qwen3.5's vision tower: its sizes, and its tensors by role. */
#ifndef EL_TOWER_H
#define EL_TOWER_H

#include "weights/checkpoint.h"

enum {
    EL_PATCH_SIDE = 16,
    EL_PATCH_VALUES = 3 * EL_PATCH_SIDE * EL_PATCH_SIDE, /* of one frame */
    EL_MERGED = 4,                                       /* patches to a token */
    EL_POSITION_SIDE = 48,                               /* of the table of learned positions */
    EL_MAX_TOWER_BLOCKS = 64
};

typedef enum {
    EL_TOWER_ATTN_NORM,
    EL_TOWER_QKV,
    EL_TOWER_ATTN_OUT,
    EL_TOWER_FFN_NORM,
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
    size_t depth, width, ffn_width, heads, head_dim, out_width;
    float epsilon, rope_base;

    /* One for each frame, [width][channel][y][x], or one alone, [width][channel][frame][y][x] */
    const el_tensor *patch_weights[2];
    const el_tensor *patch_bias, *positions;
    /* After the `depth` blocks comes the merger, which has only the last three parts. */
    el_affine blocks[EL_MAX_TOWER_BLOCKS + 1][EL_TOWER_PARTS];
} el_tower;

/* Whether a model's folder holds a tower of any kind. */
bool el_has_tower(const el_checkpoint *checkpoint);

/* Finds and checks it in a folder or a projector's GGUF file, for a backbone of `out_width`. */
bool el_tower_bind(el_tower *tower, const el_checkpoint *checkpoint, size_t out_width,
                   el_error *err);

/* Reads one frame's weights as [width][EL_PATCH_VALUES] floats. */
bool el_tower_read_patch_weights(float *out, const el_tower *tower, size_t frame, el_error *err);

/* The path of the projector beside a model's GGUF file, in `arena`, or NULL if there is none. */
bool el_find_projector(const char **path, const char *model, el_arena *arena, el_error *err);

#endif
