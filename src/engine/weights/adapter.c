/* A LoRA adapter, as PEFT saves it: some matrices get scale * lora_B . lora_A added. */
#include <math.h>
#include <stdio.h>

#include "engine/weights/backbone.h"

enum { HIGHEST_RANK = 4096 };

static bool read_settings(el_backbone *b, const el_json *config, el_error *err)
{
    static const char *const variants[] = {
        "use_dora",       "lora_bias",       "rank_pattern",      "alpha_pattern",
        "fan_in_fan_out", "modules_to_save", "layer_replication", "alora_invocation_tokens"};
    const el_str type = el_json_str(el_json_get(config, "peft_type"));
    uint64_t rank;
    double alpha;
    if (!el_str_is(type, "LORA"))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the adapter's peft_type \"%.*s\" is not supported, only LORA",
                       EL_SHOW(type));
    for (size_t i = 0; i < EL_COUNT(variants); i++)
        if (el_json_truthy(el_json_get(config, variants[i])))
            return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                           "an adapter with %s is not supported; merge it into its base with PEFT",
                           variants[i]);
    if (!el_json_unsigned(el_json_get(config, "r"), &rank) || !rank || rank > HIGHEST_RANK ||
        !el_json_double(el_json_get(config, "lora_alpha"), &alpha) || fabs(alpha) > 1e9)
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "adapter_config.json needs a lora_alpha, and an r from 1 to %d",
                       HIGHEST_RANK);
    const bool stabilised = el_json_truthy(el_json_get(config, "use_rslora"));
    b->adapter_rank = rank;
    b->adapter_scale = (float)(alpha / (stabilised ? sqrt((double)rank) : (double)rank));
    return true;
}

/* The matrix that a tensor such as
 * "adapter.base_model.model.model.layers.0.mlp.up_proj.lora_A.weight" belongs to, or NULL. */
static el_weight *weight_of(const el_backbone *b, el_str name, const char *ending)
{
    const char *from = strstr(name.data, ".layers.");
    char base_name[128];
    if (!from || !el_str_ends(name, ending) || el_str_contains(name, ".mtp."))
        return NULL;
    snprintf(base_name, sizeof base_name, "%.*sweight", (int)(strlen(from + 1) - strlen(ending)),
             from + 1);
    const size_t layer = strtoul(from + strlen(".layers."), NULL, 10);
    for (el_part part = 0; layer < b->layers.count && part < EL_PART_COUNT; part++) {
        el_weight *w = &b->layers.at[layer].parts[part];
        if (w->tensor && w->kind == EL_MATRIX && el_str_ends(w->tensor->name, base_name))
            return w;
    }
    return NULL;
}

static bool bind_pair(const el_backbone *b, const el_checkpoint *checkpoint, const el_tensor *down,
                      el_error *err)
{
    el_weight *w = weight_of(b, down->name, "lora_A.weight");
    char up[256];
    if (!w || w->lora_a)
        return el_refuse_tensor(down, err);
    snprintf(up, sizeof up, "%.*sB.weight", (int)(down->name.size - strlen("A.weight")),
             down->name.data);
    return el_require_tensor(&w->lora_a, checkpoint, down->name.data, b->adapter_rank, w->columns,
                             err) &&
           el_require_tensor(&w->lora_b, checkpoint, up, w->rows, b->adapter_rank, err);
}

bool el_backbone_bind_adapter(el_backbone *b, const el_checkpoint *checkpoint, el_error *err)
{
    if (!checkpoint->adapter)
        return true;
    if (!read_settings(b, checkpoint->adapter, err))
        return false;
    /* Names are sorted, so each lora_A comes before its lora_B. */
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const el_tensor *tensor = &checkpoint->tensors[i];
        if (!el_str_starts(tensor->name, "adapter."))
            continue;
        const el_weight *w = weight_of(b, tensor->name, "lora_B.weight");
        if (!(w && w->lora_b == tensor) && !bind_pair(b, checkpoint, tensor, err))
            return false;
    }
    return true;
}
