/* A sentence encoder, as sentence-transformers saves one. */
#ifndef EL_ENCODER_H
#define EL_ENCODER_H

#include "engine/families/family.h"

typedef struct {
    size_t window; /* the most tokens that it reads at once, with the two below */
    int32_t cls, sep;
    bool pools_cls; /* a text's vector is its first row, and not the mean of its rows */
    bool needs_lowercase;
} el_encoder;

/* As el_family.configure and .bind */
bool el_encoder_configure(el_model_spec *model, const el_json *decision, el_error *err);
bool el_encoder_bind(el_model_spec *model, el_error *err);

#endif
