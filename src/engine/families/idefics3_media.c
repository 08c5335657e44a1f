/* How Idefics3 takes photos. It has no video of its own, so a video's frames go in as images. */
#include "engine/families/idefics3.h"
#include "engine/families/vision.h"
#include "engine/text/prompt.h"

enum { MAX_TILES_A_SIDE = 6, MAX_LONGER_EDGE = 4096 }; /* the vocabulary's limit, and the makers' */

#define AROUND_IMAGE EL_CONTROL("<fake_token_around_image>")

/* A folder gives these as {"longest_edge": N}. */
static bool read_edge(size_t *edge, const el_source *s, const char *object, const char *gguf,
                      size_t fallback)
{
    el_source inner = *s;
    inner.config = el_json_get(s->config, object);
    return el_read_size(&inner, EL_KEY("longest_edge", gguf), fallback, edge);
}

/* The tower takes pixels from -1 to 1. */
static bool require_half(const el_source *s, el_key key)
{
    const el_json *list = el_setting(s, key);
    double value = 0.5;
    for (size_t i = 0; value == 0.5 && i < el_json_size(list, EL_JSON_ARRAY); i++)
        el_json_double(el_json_at(list, i), &value);
    return value == 0.5 || el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                                   "an %s other than 0.5 is not supported", key.folder);
}

bool el_idefics3_read_media(el_model_spec *model, el_checkpoint *tower, el_error *err)
{
    const size_t side = model->tower->position_side * model->tower->patch_side;
    el_media_rules *rules = &model->media;
    el_source s;
    size_t tile;
    *rules = (el_media_rules){
        .min_pixels = side * side,
        .max_pixels = side * side,
        .rate = 1,
        .min_frames = 4,
        .max_frames = 32,
        .max_seconds = 3600,
        .max_video_tokens = model->context,
        .filter = EL_LANCZOS,
        .tiling = {.scheme = EL_TILES_BY_LONGER_EDGE, .side = side, .thumbnail = true}};
    el_set_tower_geometry(rules, model->tower);
    size_t *edge = &rules->tiling.longer_edge;
    if (!el_open_image_processor(&s, tower, err) || !el_read_filter(&rules->filter, &s) ||
        !read_edge(&tile, &s, "max_image_size", NULL, side) ||
        !read_edge(edge, &s, "size", "vision.preproc_image_size", 4 * side) ||
        !require_half(&s, EL_KEY("image_mean", "vision.image_mean")) ||
        !require_half(&s, EL_KEY("image_std", "vision.image_std")))
        return false;
    if (tile != side || *edge % side || *edge > el_min(MAX_TILES_A_SIDE * side, MAX_LONGER_EDGE))
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "tiles of %zu pixels on a longest edge of %zu are not supported, only 1 to %d "
            "tiles of the tower's %zu, on an edge of up to %d",
            tile, *edge, MAX_TILES_A_SIDE, side, MAX_LONGER_EDGE);
    return true;
}

bool el_plan_idefics3_images(el_plan *plan, const el_model_spec *model, el_buffer *text,
                             el_error *err)
{
    const el_picture *first = plan->images.pictures;
    for (size_t i = 0; i < plan->images.count; i++) {
        const el_picture *p = &first[i];
        const bool tile = p->tiles.width, after_tiles = !tile && p > first && p[-1].tiles.width;
        if (tile)
            el_putf(text, AROUND_IMAGE EL_CONTROL("<row_%zu_col_%zu>"), p->place.height + 1,
                    p->place.width + 1);
        else
            el_putf(text, "%s" AROUND_IMAGE EL_CONTROL("<global-img>"), after_tiles ? "\n" : "");
        if (!el_prompt_flush(text, model->tokenizer, &plan->shared_prefix, err) ||
            !el_plan_add_grid(plan, err))
            return false;
        if (!tile)
            el_put(text, AROUND_IMAGE);
        else if (p->place.width + 1 == p->tiles.width)
            el_put(text, "\n");
    }
    return true;
}
