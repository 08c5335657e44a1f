/* Binding a network's weights: finding each tensor by its name, and checking its shape. */
#ifndef EL_BINDER_H
#define EL_BINDER_H

#include "engine/weights/layer.h"
#include "engine/weights/settings.h"

/* A weight's name in a Hugging Face folder and in GGUF. Without a name, the network has no such
 * weight. Consecutive parts of one name are stacked in one tensor, as in a fused QKV. */
typedef struct {
    const char *folder, *gguf;
    bool bias;     /* it has one, whose name ends in "bias" where the weight's ends in "weight" */
    bool optional; /* a checkpoint may lack it */
    bool absolute; /* in a folder, the name follows no more of the stem than any "model." */
} el_tensor_name;

enum { EL_MAX_STEMS = 6 };

typedef struct {
    const el_checkpoint *checkpoint;
    const char *stem; /* the prefix of all the network's tensor names, such as "model." */
    bool *used;       /* by tensor */
    el_error *err;
} el_binder;

typedef struct {
    char text[160];
} el_full_name;

/* A folder's stem depends on the class that saved it. This takes the first of `stems` that `probe`
 * is found under, or else the last. Close the binder even after a failure. */
bool el_binder_open(el_binder *binder, const el_checkpoint *checkpoint,
                    const char *const stems[EL_MAX_STEMS], el_tensor_name probe, el_error *err);
void el_binder_close(el_binder *binder);

/* The stem, then `place`, such as "layers.3.", and then the name. */
el_full_name el_name_in(const el_binder *binder, const char *place, el_tensor_name name);
el_full_name el_bias_name(el_full_name weight);
el_full_name el_layer_place(const el_binder *binder, el_key layers, size_t index);

/* As el_require_shape(), and marks the tensor as used. */
bool el_bind_tensor(const el_tensor **tensor, const el_binder *binder, el_full_name name,
                    const uint64_t *shape, size_t rank);

/* Binds the parts of a layer that have both a shape and a name, and are not bound yet. */
bool el_bind_parts(el_layer *layer, const el_binder *binder, const char *place,
                   const el_tensor_name names[EL_PART_COUNT]);

/* Binds matrices that lie one below the other in a tensor. The list ends with EL_PART_COUNT. */
bool el_bind_stack(el_layer *layer, const el_binder *binder, const char *place, el_tensor_name name,
                   const el_part *parts);

/* Fails if a tensor under the stem and `place` is not bound, since the answers would be wrong
 * without it. Those whose names contain `ignored` pass. */
bool el_refuse_unused(const el_binder *binder, const char *place, const char *ignored);

#endif
