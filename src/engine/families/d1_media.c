/* How d1 takes photos, which is LFM2-VL's way. */
#include "engine/families/d1.h"
#include "engine/text/prompt.h"
#include "engine/weights/settings.h"

enum {
    TOKEN_PIXELS = EL_TOKEN_SIDE * EL_TOKEN_SIDE,
    MAX_TILES = 10,
    WIDEST_TILE = 2048,
    PILLOW_BILINEAR = 2,
    PILLOW_BICUBIC = 3
};

const el_media_rules *el_d1_media(void)
{
    static const el_media_rules rules = {
        .min_pixels = 64 * TOKEN_PIXELS,
        .filter = EL_BILINEAR,
        .tiling = {512, 2, MAX_TILES, 256 * TOKEN_PIXELS, 2, true}};
    return &rules;
}

static bool read_filter(el_media_rules *rules, const el_source *s)
{
    const el_json *given = el_setting(s, EL_KEY("resample", "vision.image_resize_algo"));
    uint64_t number;
    el_json_unsigned(given, &number);
    if (number == PILLOW_BICUBIC || el_str_is(el_json_str(given), "bicubic")) {
        rules->filter = EL_BICUBIC;
        return true;
    }
    return number == PILLOW_BILINEAR || el_json_is_nothing(given) ||
           el_str_is(el_json_str(given), "bilinear") ||
           el_fail(s->err, ELIGO_ERR_UNSUPPORTED,
                   "its images are resized with a filter other than bilinear or bicubic");
}

static bool is_off(const el_source *s, const char *name)
{
    return el_json_is(el_setting(s, EL_KEY(name, NULL)), EL_JSON_FALSE);
}

bool el_d1_adjust_media(el_media_rules *rules, el_checkpoint *tower, el_error *err)
{
    const el_json *alone = NULL, *nested = NULL;
    if (!tower->gguf && (!el_checkpoint_json(tower, "preprocessor_config.json", &alone, err) ||
                         !el_checkpoint_json(tower, "processor_config.json", &nested, err)))
        return false;
    nested = el_json_get(nested, "image_processor");
    const el_source s = {tower, nested ? nested : alone, err};
    el_tiling *t = &rules->tiling;
    size_t least, most;
    float tolerance;
    if (!read_filter(rules, &s) ||
        !el_read_size(&s, EL_KEY("tile_size", "vision.preproc_tile_size"), t->side, &t->side) ||
        !el_read_size(&s, EL_KEY("min_tiles", "vision.preproc_min_tiles"), t->min_tiles,
                      &t->min_tiles) ||
        !el_read_size(&s, EL_KEY("max_tiles", "vision.preproc_max_tiles"), t->max_tiles,
                      &t->max_tiles) ||
        !el_read_size(&s, EL_KEY("min_image_tokens", NULL), rules->min_pixels / TOKEN_PIXELS,
                      &least) ||
        !el_read_size(&s, EL_KEY("max_image_tokens", NULL), t->whole_pixels / TOKEN_PIXELS,
                      &most) ||
        !el_read_real(&s, EL_KEY("max_pixels_tolerance", "vision.preproc_max_pixels_tolerance"),
                      t->tolerance, &tolerance))
        return false;
    if (t->max_tiles == 1 || is_off(&s, "do_image_splitting"))
        t->max_tiles = 0;
    if (t->side % EL_TOKEN_SIDE || t->side > WIDEST_TILE || t->max_tiles > MAX_TILES ||
        (t->max_tiles && t->min_tiles < 2))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "%zu to %zu tiles of %zu pixels a side are not supported, only 2 to %d with "
                       "a side that is a multiple of %d up to %d",
                       t->min_tiles, t->max_tiles, t->side, MAX_TILES, EL_TOKEN_SIDE, WIDEST_TILE);
    t->whole_pixels = most * TOKEN_PIXELS;
    t->tolerance = tolerance;
    t->thumbnail = !is_off(&s, "use_thumbnail");
    rules->min_pixels = el_min(least, most) * TOKEN_PIXELS;
    rules->max_pixels = t->whole_pixels + t->max_tiles * t->side * t->side;
    return true;
}

bool el_d1_plan_images(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err)
{
    for (size_t i = 0; i < plan->images.count; i++) {
        const el_picture *p = &plan->images.pictures[i];
        const bool first = !i || p[-1].source != p->source;
        el_put(text, first ? EL_CONTROL("<|image_start|>") : "");
        if (p->tiles.width)
            el_putf(text, EL_CONTROL("<|img_row_%zu_col_%zu|>"), p->place.height + 1,
                    p->place.width + 1);
        else if (!first)
            el_put(text, EL_CONTROL("<|img_thumbnail|>"));
        if (!el_prompt_flush(text, model->tokenizer, &plan->shared_prefix, err) ||
            !el_plan_add_grid(plan, err))
            return false;
        if (i + 1 == plan->images.count || p[1].source != p->source)
            el_put(text, EL_CONTROL("<|image_end|>"));
    }
    return true;
}
