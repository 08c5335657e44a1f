/* Telling the two kinds of configuration file apart: ours, and vllm-sr's. */
#ifndef EL_CONFIG_H
#define EL_CONFIG_H

#include "base/json.h"

static inline bool el_is_vllm_config(const el_json *root)
{
    return el_json_get(root, "providers") || el_json_get(root, "routing") ||
           el_json_get(root, "recipes") || el_json_get(root, "global");
}

/* The mapping of names to deciders, or NULL. */
static inline const el_json *el_config_deciders(const el_json *root)
{
    return el_is_vllm_config(root)
               ? el_json_get(el_json_get(el_json_get(root, "global"), "model_catalog"),
                             "deployments")
               : el_json_get(root, "deciders");
}

#endif
