#include "engine/families/vision.h"

#include "base/number.h"
#include "engine/text/prompt.h"

#define USE_ANOTHER "use one that can, such as d3-lite or smolvlm-256m"
#define VISION_START EL_CONTROL("<|vision_start|>")
#define VISION_END EL_CONTROL("<|vision_end|>")

/* At most 4,096 tokens an image. Qwen allows 16,384, which would fill Clef's window. */
#define QWEN_IMAGES .min_pixels = 65536, .max_pixels = 2048 * 2048

const el_media_rules *el_qwen_images(void)
{
    static const el_media_rules rules = {QWEN_IMAGES};
    return &rules;
}

const el_media_rules *el_qwen_media(void)
{
    static const el_media_rules rules = {QWEN_IMAGES,
                                         .min_video_pixels = 4096,
                                         .max_frame_pixels = 2048 * 2048,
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

bool el_open_image_processor(el_source *source, el_checkpoint *tower, el_error *err)
{
    const el_json *alone, *processor;
    if (!el_checkpoint_json(tower, "preprocessor_config.json", &alone, err) ||
        !el_checkpoint_json(tower, "processor_config.json", &processor, err))
        return false;
    const el_json *nested = el_json_get(processor, "image_processor");
    *source = (el_source){.checkpoint = tower, .config = nested ? nested : alone, .err = err};
    return true;
}

bool el_read_filter(el_filter *filter, const el_source *s)
{
    static const struct {
        uint64_t pillow_number;
        const char *name;
    } filters[] = {[EL_LANCZOS] = {1, "lanczos"},
                   [EL_BILINEAR] = {2, "bilinear"},
                   [EL_BICUBIC] = {3, "bicubic"}};
    const el_json *given = el_setting(s, EL_KEY("resample", "vision.image_resize_algo"));
    uint64_t number;
    if (el_json_is_nothing(given))
        return true;
    el_json_unsigned(given, &number);
    for (el_filter f = 0; f < EL_COUNT(filters); f++) {
        if (number == filters[f].pillow_number || el_str_is(el_json_str(given), filters[f].name)) {
            *filter = f;
            return true;
        }
    }
    return el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                   "its images are resized with a filter other than bilinear, bicubic or Lanczos");
}

static bool read_rules(el_model_spec *model, el_checkpoint *files, el_error *err)
{
    model->media = *model->family->media();
    el_set_tower_geometry(&model->media, model->tower);
    return !model->family->adjust_media || model->family->adjust_media(model, files, err);
}

static bool bind_tower(el_model_spec *model, const char *projector, el_error *err)
{
    el_checkpoint *checkpoint = &model->checkpoint;
    if (!model->family->media)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "the %s family reads text alone; " USE_ANOTHER,
                       model->family->name);
    const el_architecture *backbone = model->backbone.architecture;
    if (!backbone->tower || (backbone->tower()->needs_mrope && !model->backbone.mrope))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "its backbone has no positions for pictures; " USE_ANOTHER);
    if (!projector && checkpoint->gguf &&
        !el_find_projector(&projector, checkpoint->path, &checkpoint->names, err))
        return false;
    if (!projector && el_architecture_setting(checkpoint, "vision.block_count"))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "its vision tower lies in its own file, in Ollama's layout, which is not "
                       "supported; --mmproj names a projector from llama.cpp's converter");
    if (!projector && checkpoint->gguf)
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "it has no vision tower, since there is no mmproj-%.*s.gguf beside its file; "
            "`eligo pull` gets a downloaded model's, and --mmproj names any other",
            EL_SHOW(el_str_of(model->name)));
    if (!projector && !el_has_tower(checkpoint))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "its folder has no vision tower; " USE_ANOTHER);
    if (projector && !el_checkpoint_open(&model->projector, projector, NULL, err))
        return false;
    model->tower = el_new(1, sizeof *model->tower);
    if (!model->tower)
        return el_fail_memory(err);
    el_checkpoint *files = projector ? &model->projector : checkpoint;
    if (el_tower_bind(model->tower, files, &model->backbone, err) && read_rules(model, files, err))
        return true;
    return el_fail_in(err, "%s", projector ? projector : checkpoint->path);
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
        if (p->in_video) { /* a video has one more pair of markers around all its pictures */
            el_put(text, i && p[-1].item == p->item ? "<" : VISION_START "<");
            el_put(text, el_decimals(p->seconds, 1).text);
            el_put(text, " seconds>");
        }
        el_put(text, VISION_START);
        if (!el_prompt_flush(text, model->tokenizer, &plan->shared_prefix, err) ||
            !el_plan_add_grid(plan, err))
            return false;
        el_put(text, VISION_END);
        if (p->in_video && (i + 1 == plan->images.count || p[1].item != p->item))
            el_put(text, VISION_END);
    }
    return true;
}
