/* A checkpoint read as a vision tower: its geometry, and its weights by role.
 *
 * A picture is cut into square patches, which go through the layers. The projector then merges each
 * square of merge_side x merge_side patches into one token for the backbone. */
#ifndef EL_TOWER_H
#define EL_TOWER_H

#include "engine/weights/backbone.h"

enum { EL_MAX_PATCH_SIDE = 32, EL_MAX_MERGE_SIDE = 4, EL_MAX_POSITION_SIDE = 48 };

typedef struct el_tower {
    const el_tower_architecture *architecture;
    size_t patch_side;    /* in pixels */
    size_t merge_side;    /* in patches */
    size_t position_side; /* of the square table of learned positions */
    size_t width, ffn_width, heads, head_dim, projector_width, out_width;
    float epsilon;
    float rope_base; /* 0 for no RoPE */

    /* One for each frame, [width][channel][y][x], or one alone, [width][channel][frame][y][x] */
    const el_tensor *patch_weights[2];
    bool channels_last; /* [width][frame][y][x][channel] */
    const el_tensor *patch_bias, *positions;
    el_layers layers; /* `outer` is the projector */
} el_tower;

/* The values in one frame of a patch. */
static inline size_t el_patch_values(const el_tower *tower)
{
    return 3 * tower->patch_side * tower->patch_side;
}

static inline size_t el_patches_per_token(const el_tower *tower)
{
    return tower->merge_side * tower->merge_side;
}

/* Whether a model's folder holds a tower of any kind. */
bool el_has_tower(const el_checkpoint *checkpoint);

/* Finds and checks the tower that goes with the backbone's architecture, in a folder or a
 * projector's GGUF file. Free it even after a failure. */
bool el_tower_bind(el_tower *tower, const el_checkpoint *checkpoint, const el_backbone *backbone,
                   el_error *err);
void el_tower_free(el_tower *tower);

/* The first step of binding: its sizes, from the settings. */
bool el_tower_read_settings(el_tower *tower, const el_checkpoint *checkpoint,
                            const el_backbone *backbone, el_error *err);

/* Reads one frame's patch embedding as `width` rows of [channel][y][x], `stride` floats apart. */
bool el_tower_read_patch_weights(float *out, size_t stride, const el_tower *tower, size_t frame,
                                 el_error *err);

/* The path of the projector beside a model's GGUF file, in `arena`, or NULL if there is none. */
bool el_find_projector(const char **path, const char *model, el_arena *arena, el_error *err);

#endif
