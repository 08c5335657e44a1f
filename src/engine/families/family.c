/* The steps that all families have in common. */
#include "engine/families/family.h"

#include "base/gguf_names.h"
#include "engine/families/vision.h"
#include <stdio.h>

/* With no arena, it only checks the head's tensors and counts their bytes. */
static bool load_head(el_model_spec *model, el_arena *arena, el_error *err)
{
    el_loader loader = {.checkpoint = &model->checkpoint, .arena = arena, .err = err};
    if (!model->family->load_head)
        return true;
    model->family->load_head(model, &loader);
    if (!arena) {
        model->head_bytes = loader.bytes;
        model->readout = EL_READOUT_HEAD;
    }
    return !loader.failed;
}

static bool set_context(el_model_spec *model, size_t context, el_error *err)
{
    const size_t limit = el_max(model->context, model->backbone.context);
    if (!context || context == model->context)
        return true;
    if (context > limit)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "the context cannot be %zu, since its network takes at most %zu tokens",
                       context, limit);
    model->usual_context = model->family->context_shapes_prompts ? model->context : 0;
    model->context = context;
    return true;
}

static bool configure(el_model_spec *model, const char *named, el_error *err)
{
    el_checkpoint *checkpoint = &model->checkpoint;
    const el_json *decision;
    if (!el_checkpoint_json(checkpoint, "decision_config.json", &decision, err) ||
        !el_find_family(model, decision, named, err))
        return false;
    const el_family *family = model->family;
    if (model->readout != EL_READOUT_DEFAULT && family != el_chat_family())
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "the readout option is for ordinary chat models; %s has a readout of its own",
            family->name);
    model->impl = el_new(1, family->impl_size);
    model->joint = family->joint;
    model->context = model->backbone.context;
    return (model->impl || el_fail_memory(err)) &&
           el_backbone_bind(&model->backbone, checkpoint, err) &&
           el_read_calibration(&model->calibration, checkpoint, err) &&
           (!family->configure || family->configure(model, decision, err)) &&
           load_head(model, NULL, err);
}

/* Puts the model's path before the error's message, unless it is there. Returns false. */
static bool in_model(const el_model_spec *model, el_error *err)
{
    const char *path = model->checkpoint.path;
    if (el_str_starts(el_str_of(err->message), path))
        return false;
    return el_fail_in(err, "%s", path);
}

bool el_model_spec_open(el_model_spec *model, const char *path, el_spec_options options,
                        el_error *err)
{
    *model = (el_model_spec){.split = EL_SPLIT_FROM_FILE, .readout = options.readout};
    if (!el_checkpoint_open(&model->checkpoint, path, options.base, err))
        return false;
    if (!el_backbone_read_settings(&model->backbone, &model->checkpoint, err) ||
        !configure(model, options.family, err) || !set_context(model, options.context, err))
        return in_model(model, err);
    if (!model->name)
        model->name =
            el_arena_copy(&model->checkpoint.names, el_path_model_name(model->checkpoint.path));
    return (model->name || el_fail_memory(err)) && el_find_tower(model, options.projector, err);
}

static bool open_tokenizer(el_model_spec *model, el_error *err)
{
    el_checkpoint *checkpoint = &model->checkpoint;
    const size_t ids = model->backbone.vocabulary;
    const el_json *json, *config;
    if (checkpoint->gguf)
        return el_tokenizer_from_gguf(&model->tokenizer, checkpoint->settings, model->split, ids,
                                      err);
    const char *folder = model->family->tokenizer_folder ? model->family->tokenizer_folder : "";
    char name[64], config_name[64];
    snprintf(name, sizeof name, "%stokenizer.json", folder);
    snprintf(config_name, sizeof config_name, "%stokenizer_config.json", folder);
    if (!el_checkpoint_json(checkpoint, name, &json, err) ||
        !el_checkpoint_json(checkpoint, config_name, &config, err))
        return false;
    if (!json)
        return el_fail(err, ELIGO_ERR_NOT_FOUND, "the folder has no %s", name);
    return el_tokenizer_from_json(&model->tokenizer, json, config, model->split, ids, err);
}

bool el_model_spec_load(el_model_spec *model, el_error *err)
{
    const bool ok = open_tokenizer(model, err) &&
                    (!model->family->bind || model->family->bind(model, err)) &&
                    load_head(model, &model->head, err);
    el_checkpoint_drop_settings(&model->checkpoint);
    return ok || in_model(model, err);
}

bool el_check_headers(const char *path, el_spec_options options, bool as_base, el_error *err)
{
    el_model_spec model = {.split = EL_SPLIT_FROM_FILE};
    const bool ok =
        el_checkpoint_open_headers(&model.checkpoint, path, err) &&
        el_backbone_read_settings(&model.backbone, &model.checkpoint, err) &&
        (as_base ? el_backbone_bind(&model.backbone, &model.checkpoint, err)
                 : configure(&model, options.family, err) && open_tokenizer(&model, err));
    el_model_spec_close(&model);
    return ok;
}

void el_model_spec_close(el_model_spec *model)
{
    free(model->impl);
    el_drop_tower(model);
    el_arena_free(&model->head);
    el_tokenizer_close(model->tokenizer);
    el_backbone_free(&model->backbone);
    el_checkpoint_close(&model->checkpoint);
}

bool el_model_spec_fingerprint(uint64_t *hash, const el_model_spec *model, el_error *err)
{
    const uint64_t context = model->context;
    *hash = model->usual_context ? el_hash(EL_HASH_START, &context, sizeof context) : EL_HASH_START;
    return el_checkpoint_fingerprint(hash, &model->checkpoint, err) &&
           el_checkpoint_fingerprint(hash, &model->projector, err);
}

bool el_model_spec_plan(el_plan *plan, const el_model_spec *model, const el_request *request,
                        el_error *err)
{
    el_buffer text = {0};
    const bool ok = model->family->plan(plan, model, request, &text, err);
    el_buffer_free(&text);
    return ok;
}
