/* What laya.c reads from a model's files, and laya_prompt.c writes its prompts with. */
#ifndef EL_LAYA_H
#define EL_LAYA_H

#include "engine/families/family.h"

typedef struct {
    size_t question_budget; /* tokens for the instructions and options, at the usual context */
    int32_t cls, sep, mask;
    el_norm norm;
    el_dense scorer, scorer_out;
    const float *types; /* if the head has no layers, which would add them */
} el_laya;

/* As el_family.plan and .caveat */
bool el_plan_laya(el_plan *plan, const el_model_spec *model, const el_request *request,
                  el_buffer *text, el_error *err);
const char *el_laya_caveat(const el_model_spec *model, const el_question *question);

#endif
