/* What the families with vision have in common. */
#ifndef EL_VISION_H
#define EL_VISION_H

#include "engine/families/family.h"

/* The rules of Qwen's own processor, without and with video. */
const el_media_rules *el_qwen_images(void);
const el_media_rules *el_qwen_media(void);

static inline void el_set_tower_geometry(el_media_rules *rules, const el_tower *tower)
{
    rules->token_side = tower->patch_side * tower->merge_side;
    rules->pairs_frames = tower->architecture->frames == 2;
}

/* Sets the model's tower, or else its no_vision_reason: a tower that is missing or damaged keeps
 * nobody from asking about text. A `projector` that the user has named must work. */
bool el_find_tower(el_model_spec *model, const char *projector, el_error *err);

/* The settings of transformers' image processor: a folder's, or those in a projector's metadata. */
bool el_open_image_processor(el_source *source, el_checkpoint *tower, el_error *err);

/* Leaves *filter as it is if those settings name none. */
bool el_read_filter(el_filter *filter, const el_source *source);

/* Frees what el_find_tower() has set. */
void el_drop_tower(el_model_spec *model);

/* Adds the pictures to the shared prefix in Qwen's format, after the prompt text so far. */
bool el_plan_qwen_images(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err);

#endif
