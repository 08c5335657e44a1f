#include "engine/families/vision.h"

#include "base/number.h"
#include "engine/text/prompt.h"

#define VISION_START EL_CONTROL("<|vision_start|>")
#define VISION_END EL_CONTROL("<|vision_end|>")

/* Qwen allows 16,384 tokens for an image, which would fill Clef's window. */
#define QWEN_IMAGES .min_pixels = 65536, .max_pixels = 4096 * EL_TOKEN_SIDE * EL_TOKEN_SIDE

const el_media_rules *el_qwen_images(void)
{
    static const el_media_rules rules = {QWEN_IMAGES};
    return &rules;
}

const el_media_rules *el_qwen_media(void)
{
    static const el_media_rules rules = {QWEN_IMAGES,
                                         .min_video_pixels = 4096,
                                         .max_frame_pixels = 4096 * EL_TOKEN_SIDE * EL_TOKEN_SIDE,
                                         .rate = 2,
                                         .min_frames = 4,
                                         .max_frames = 768,
                                         .max_seconds = 3600,
                                         .max_video_tokens = 16384,
                                         .max_video_pixels = 25165824,
                                         .counts_frames = true,
                                         .list_rate = 24};
    return &rules;
}

static bool bind_tower(el_model_spec *model, const char *projector, el_error *err)
{
    el_checkpoint *own = &model->checkpoint;
    if (model->family == el_chat_family())
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "it is an ordinary chat model, which is read on text alone; use a decision "
                       "model such as d3-lite");
    if (!model->family->media)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "the %s family reads text alone; use d3 or Clef",
                       model->family->name);
    const el_architecture *backbone = model->backbone.architecture;
    if (!backbone->tower || (backbone->tower()->needs_mrope && !model->backbone.mrope))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "its backbone has no positions for pictures");
    if (!projector && own->gguf && !el_find_projector(&projector, own->path, &own->names, err))
        return false;
    if (!projector && own->gguf)
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "it has no vision tower, since there is no mmproj-%.*s.gguf beside its file; "
            "`eligo pull` gets a downloaded model's, and --mmproj names any other",
            EL_SHOW(el_str_of(model->name)));
    if (!projector && !el_has_tower(own))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "its folder has no vision tower");
    if (projector && !el_checkpoint_open(&model->projector, projector, NULL, err))
        return false;
    model->tower = el_new(1, sizeof *model->tower);
    if (!model->tower)
        return el_fail_memory(err);
    el_checkpoint *files = projector ? &model->projector : own;
    model->media = *model->family->media();
    return (el_tower_bind(model->tower, files, &model->backbone, err) &&
            (!model->family->adjust_media ||
             model->family->adjust_media(&model->media, files, err))) ||
           el_fail_in(err, "%s", projector ? projector : own->path);
}

void el_drop_tower(el_model_spec *model)
{
    if (model->tower)
        el_tower_free(model->tower);
    free(model->tower);
    model->tower = NULL;
    el_checkpoint_close(&model->projector);
}

bool el_find_tower(el_model_spec *model, const char *projector, el_error *err)
{
    if (bind_tower(model, projector, err))
        return true;
    el_drop_tower(model);
    el_error_set(&model->no_vision_reason, ELIGO_ERR_UNSUPPORTED,
                 "the model cannot see images or video: %s", err->message);
    return !projector && err->status != ELIGO_ERR_MEMORY;
}

bool el_plan_qwen_images(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err)
{
    const el_picture *first = plan->images.pictures;
    for (size_t i = 0; i < plan->images.count; i++) {
        const el_picture *p = &first[i];
        if (p->in_video) { /* which has a pair of markers around all its own */
            el_put(text, i && p[-1].source == p->source ? "<" : VISION_START "<");
            el_put_tenths(text, p->seconds);
            el_put(text, " seconds>");
        }
        el_put(text, VISION_START);
        if (!el_prompt_flush(text, model->tokenizer, &plan->shared_prefix, err) ||
            !el_plan_add_grid(plan, err))
            return false;
        el_put(text, VISION_END);
        if (p->in_video && (i + 1 == plan->images.count || p[1].source != p->source))
            el_put(text, VISION_END);
    }
    return true;
}
