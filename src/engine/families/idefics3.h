/* The chat format of Idefics3, which SmolVLM has: its wording, and how it takes photos and video.
 */
#ifndef EL_IDEFICS3_H
#define EL_IDEFICS3_H

#include "engine/families/family.h"

#define EL_IDEFICS3_END_OF_TURN "<end_of_utterance>"

/* Replaces the model's rules for media with those of its image processor. */
bool el_idefics3_read_media(el_model_spec *model, el_checkpoint *tower, el_error *err);

/* Adds the pictures to the shared prefix, after the prompt text so far. */
bool el_plan_idefics3_images(el_plan *plan, const el_model_spec *model, el_buffer *text,
                             el_error *err);

/* As el_family.plan, for either readout. */
bool el_plan_idefics3_chat(el_plan *plan, const el_model_spec *model, const el_request *request,
                           el_buffer *text, el_error *err);

#endif
