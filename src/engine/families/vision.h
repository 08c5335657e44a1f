/* What families that see have in common. */
#ifndef EL_VISION_H
#define EL_VISION_H

#include "engine/families/family.h"

/* The rules of Qwen's own processor, without and with video. */
const el_media_rules *el_qwen_images(void);
const el_media_rules *el_qwen_media(void);

/* Sets the model's tower, or else its blindness: a tower that is missing or damaged keeps nobody
 * from asking about text. A `projector` that the user has named must work. */
bool el_find_tower(el_model_spec *model, const char *projector, el_error *err);

/* Frees what that has set. */
void el_drop_tower(el_model_spec *model);

/* Puts the scene in the stem as Qwen's models take it, after the prompt text so far. */
bool el_plan_qwen_images(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err);

#endif
