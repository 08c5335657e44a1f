/* The parts of the d1 family. */
#ifndef EL_D1_H
#define EL_D1_H

#include "engine/families/family.h"

typedef struct {
    char text[8];
} el_d1_code;

/* Adds a label for each option to the plan. For a choice, it also fills `codes` with the code that
 * the prompt shows for each option.
 */
bool el_d1_add_labels(el_plan *plan, el_d1_code *codes, const el_model_spec *model,
                      const el_question *question, el_error *err);

/* The rules of LFM2-VL's processor. */
const el_media_rules *el_d1_media(void);
bool el_d1_adjust_media(el_model_spec *model, el_checkpoint *tower, el_error *err);

/* Adds the pictures to the shared prefix in LFM2-VL's format, after the prompt text so far. */
bool el_d1_plan_images(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err);

#endif
