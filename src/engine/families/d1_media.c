/* How d1 takes photos, which is LFM2-VL's way. */
#include "engine/families/d1.h"
#include "engine/families/vision.h"
#include "engine/text/prompt.h"
#include "engine/weights/settings.h"

enum {
    TOKEN_PIXELS = 32 * 32, /* LFM2-VL's tower has no other size */
    MAX_TILES = 10,
    WIDEST_TILE = 2048
};

const el_media_rules *el_d1_media(void)
{
    static const el_media_rules rules = {.min_pixels = 64 * TOKEN_PIXELS,
                                         .filter = EL_BILINEAR,
                                         .tiling = {.scheme = EL_TILES_BY_SHAPE,
                                                    .side = 512,
                                                    .thumbnail = true,
                                                    .min_tiles = 2,
                                                    .max_tiles = MAX_TILES,
                                                    .whole_pixels = 256 * TOKEN_PIXELS,
                                                    .tolerance = 2}};
    return &rules;
}

static bool is_off(const el_source *s, const char *name)
{
    return el_json_is(el_setting(s, EL_KEY(name, NULL)), EL_JSON_FALSE);
}

bool el_d1_adjust_media(el_model_spec *model, el_checkpoint *tower, el_error *err)
{
    el_media_rules *rules = &model->media;
    el_source s;
    el_tiling *t = &rules->tiling;
    size_t min_tokens, max_tokens;
    float tolerance;
    if (!el_open_image_processor(&s, tower, err) || !el_read_filter(&rules->filter, &s) ||
        !el_read_size(&s, EL_KEY("tile_size", "vision.preproc_tile_size"), t->side, &t->side) ||
        !el_read_size(&s, EL_KEY("min_tiles", "vision.preproc_min_tiles"), t->min_tiles,
                      &t->min_tiles) ||
        !el_read_size(&s, EL_KEY("max_tiles", "vision.preproc_max_tiles"), t->max_tiles,
                      &t->max_tiles) ||
        !el_read_size(&s, EL_KEY("min_image_tokens", NULL), rules->min_pixels / TOKEN_PIXELS,
                      &min_tokens) ||
        !el_read_size(&s, EL_KEY("max_image_tokens", NULL), t->whole_pixels / TOKEN_PIXELS,
                      &max_tokens) ||
        !el_read_real(&s, EL_KEY("max_pixels_tolerance", "vision.preproc_max_pixels_tolerance"),
                      t->tolerance, &tolerance))
        return false;
    if (t->max_tiles == 1 || is_off(&s, "do_image_splitting"))
        t->max_tiles = 0;
    if (t->side % rules->token_side || t->side > WIDEST_TILE || t->max_tiles > MAX_TILES ||
        (t->max_tiles && t->min_tiles < 2))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "%zu to %zu tiles of %zu pixels a side are not supported, only 2 to %d with "
                       "a side that is a multiple of %zu up to %d",
                       t->min_tiles, t->max_tiles, t->side, MAX_TILES, rules->token_side,
                       WIDEST_TILE);
    t->whole_pixels = max_tokens * TOKEN_PIXELS;
    t->tolerance = tolerance;
    t->thumbnail = !is_off(&s, "use_thumbnail");
    rules->min_pixels = el_min(min_tokens, max_tokens) * TOKEN_PIXELS;
    rules->max_pixels = t->whole_pixels + t->max_tiles * t->side * t->side;
    return true;
}

bool el_d1_plan_images(el_plan *plan, const el_model_spec *model, el_buffer *text, el_error *err)
{
    for (size_t i = 0; i < plan->images.count; i++) {
        const el_picture *p = &plan->images.pictures[i];
        const bool first = !i || p[-1].item != p->item;
        el_put(text, first ? EL_CONTROL("<|image_start|>") : "");
        if (p->tiles.width)
            el_putf(text, EL_CONTROL("<|img_row_%zu_col_%zu|>"), p->place.height + 1,
                    p->place.width + 1);
        else if (!first)
            el_put(text, EL_CONTROL("<|img_thumbnail|>"));
        if (!el_prompt_flush(text, model->tokenizer, &plan->shared_prefix, err) ||
            !el_plan_add_grid(plan, err))
            return false;
        if (i + 1 == plan->images.count || p[1].item != p->item)
            el_put(text, EL_CONTROL("<|image_end|>"));
    }
    return true;
}
