/* A decoder's features, which a learned head reads: the mean of the state's rows, and then for each
 * question the row that its readout reads first. */
#ifndef EL_FEATURES_H
#define EL_FEATURES_H

#include "engine/families/family.h"

/* Adds to a complete plan a prompt that ends with the state. */
bool el_plan_features(el_plan *plan, const el_model_spec *model, const el_request *request,
                      el_error *err);

/* As el_read_out(), and keeps the features too. */
bool el_read_out_features(const el_readout_context *readout, el_error *err);

#endif
