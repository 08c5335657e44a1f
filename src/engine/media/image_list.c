#include "engine/media/image_list.h"

#include <math.h>

#include "engine/media/clip.h"
#include "engine/media/document.h"

/* A video's chosen frames. */
typedef struct {
    el_medium *frames[EL_MAX_FRAMES];
    size_t numbers[EL_MAX_FRAMES], count;
    double rate;
    el_resizing resizing; /* that they have yet to go through */
} selection;

static el_size grid_of(el_size size, const el_media_rules *rules)
{
    return (el_size){size.width / rules->token_side, size.height / rules->token_side};
}

static bool add_picture(el_image_list *images, el_picture picture, const el_media_rules *rules,
                        el_error *err)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): el_clip_read() has set the frames */
    const el_digest content[] = {picture.frames[0]->digest, picture.frames[1]->digest};
    const el_size *steps = picture.resizing.sizes;
    const el_size cut[] = {picture.size, picture.tiles, picture.place,
                           steps[0],     steps[1],      steps[2]};
    picture.item = images->item_count - 1;
    picture.grid = grid_of(picture.size, rules);
    if (!el_digest_of(&picture.key, (el_str){(const char *)content, sizeof content},
                      (el_str){(const char *)cut, sizeof cut}, err))
        return false;
    if (!el_reserve(&images->pictures, &images->capacity, images->count + 1, sizeof picture))
        return el_fail_memory(err);
    el_medium_hold(picture.frames[0]);
    el_medium_hold(picture.frames[1]);
    images->pictures[images->count++] = picture;
    return true;
}

/* Evenly from the first frame to the last. */
static size_t spread(size_t *numbers, size_t count, size_t total)
{
    const double step = count > 1 ? (double)(total - 1) / (double)(count - 1) : 0;
    for (size_t i = 0; i < count; i++)
        numbers[i] = (size_t)rint((double)i * step);
    return count;
}

size_t el_choose_frames(size_t *numbers, size_t total, double rate, const el_media_rules *rules)
{
    const size_t count = el_max((size_t)((double)total / rate * rules->rate), rules->min_frames);
    return spread(numbers, el_min(el_min(count, rules->max_frames), total), total);
}

static size_t frames_per_picture(const el_media_rules *rules)
{
    return rules->pairs_frames ? 2 : 1;
}

static el_resizing frame_resizing(el_size upright, size_t count, const el_media_rules *rules)
{
    const size_t unit = rules->token_side, min = rules->min_video_pixels;
    if (rules->tiling.scheme == EL_TILES_BY_LONGER_EDGE)
        return el_cut_by_longer_edge(upright, &rules->tiling, rules->filter, 0).whole;
    if (rules->max_video_pixels) {
        const el_size shared = el_clip_size(upright, unit, count, min, rules->max_video_pixels);
        if (shared.width * shared.height <= rules->max_frame_pixels)
            return el_resizing_to(shared, rules->filter);
    }
    const size_t padded = el_round_up(count, frames_per_picture(rules));
    return el_resizing_to(el_frame_size(upright, unit, padded, min, rules->max_frame_pixels),
                          rules->filter);
}

static bool set_size(selection *s, const el_image_list *images, el_size upright,
                     const el_media_rules *rules, el_error *err)
{
    s->resizing = frame_resizing(upright, s->count, rules);
    const el_size grid = grid_of(el_final_size(&s->resizing), rules);
    const size_t tokens = images->video_tokens +
                          el_div_up(s->count, frames_per_picture(rules)) * grid.width * grid.height;
    return tokens <= rules->max_video_tokens ||
           el_fail_over(err, ELIGO_ERR_MEDIA, rules->max_video_tokens,
                        "with this one, the videos take %zu tokens; the limit is %zu", tokens,
                        rules->max_video_tokens);
}

static bool select_of_list(selection *s, const el_image_list *images, const el_medium *list,
                           const el_media_rules *rules, el_error *err)
{
    if (list->rate <= 0 && rules->list_rate > 0) {
        s->rate = rules->list_rate;
        s->count = el_choose_frames(s->numbers, list->frame_count, s->rate, rules);
    } else {
        s->rate = list->rate > 0 ? list->rate : rules->rate;
        s->count =
            spread(s->numbers, el_min(list->frame_count, rules->max_frames), list->frame_count);
    }
    for (size_t i = 0; i < s->count; i++)
        s->frames[i] = el_medium_hold(list->frames[s->numbers[i]]);
    return set_size(s, images, el_upright_size(list->frames[0]), rules, err);
}

static bool select_of_file(selection *s, const el_image_list *images, const el_medium *video,
                           const el_media_rules *rules, el_stop stop, el_error *err)
{
    el_clip clip;
    bool ok = el_clip_open(&clip, video, rules->max_seconds, stop, err);
    if (ok) {
        s->rate = clip.rate;
        const size_t total = rules->counts_frames && clip.counted ? clip.counted : clip.frame_count;
        s->count = el_choose_frames(s->numbers, total, clip.rate, rules);
        ok = set_size(s, images, el_oriented(clip.raster.size, clip.raster.orientation), rules,
                      err) &&
             el_clip_read(s->frames, &s->count, &clip, s->numbers, &s->resizing, err);
    }
    if (ok)
        s->resizing = el_resizing_to(el_final_size(&s->resizing), rules->filter);
    el_clip_close(&clip);
    return ok;
}

static bool add_video(el_image_list *images, const el_medium *video, size_t source,
                      const el_media_rules *rules, el_stop stop, el_error *err)
{
    selection s = {0};
    images->item_count++;
    bool ok = video->kind == EL_FRAME_LIST ? select_of_list(&s, images, video, rules, err)
                                           : select_of_file(&s, images, video, rules, stop, err);
    const size_t step = frames_per_picture(rules);
    for (size_t first = 0; ok && first < s.count; first += step) {
        const size_t last = el_min(first + step, s.count) - 1; /* an odd last frame is both */
        const double sum = (double)s.numbers[first] / s.rate + (double)s.numbers[last] / s.rate;
        const el_picture picture = {.frames = {s.frames[first], s.frames[last]},
                                    .size = el_final_size(&s.resizing),
                                    .source = source,
                                    .in_video = true,
                                    .seconds = sum / 2,
                                    .resizing = s.resizing};
        ok = add_picture(images, picture, rules, err);
        if (ok)
            images->video_tokens += el_picture_tokens(&images->pictures[images->count - 1]);
    }
    for (size_t i = 0; i < s.count; i++)
        el_medium_release(s.frames[i]);
    return ok;
}

static el_cut cut_image(el_size upright, const el_media_rules *r)
{
    if (r->tiling.scheme == EL_TILES_BY_SHAPE)
        return el_cut_by_shape(upright, &r->tiling, r->filter, r->token_side, r->min_pixels,
                               r->max_pixels);
    if (r->tiling.scheme == EL_TILES_BY_LONGER_EDGE)
        return el_cut_by_longer_edge(upright, &r->tiling, r->filter, r->max_pixels);
    const el_size size = el_image_size(upright, r->token_side, r->min_pixels, r->max_pixels);
    return (el_cut){.whole = el_resizing_to(size, r->filter)};
}

static bool add_image(el_image_list *images, el_medium *image, size_t source,
                      const el_media_rules *rules, el_error *err)
{
    const el_cut cut = cut_image(el_upright_size(image), rules);
    const size_t across = cut.tiles.width, count = across * cut.tiles.height;
    images->item_count++;
    for (size_t i = 0; i < count; i++) {
        const el_picture tile = {.frames = {image, image},
                                 .size = {rules->tiling.side, rules->tiling.side},
                                 .source = source,
                                 .resizing = cut.canvas,
                                 .tiles = cut.tiles,
                                 .place = {i % across, i / across}};
        if (!add_picture(images, tile, rules, err))
            return false;
    }
    const el_picture whole = {.frames = {image, image},
                              .size = el_final_size(&cut.whole),
                              .source = source,
                              .resizing = cut.whole};
    return (count && !rules->tiling.thumbnail) || add_picture(images, whole, rules, err);
}

static bool add_document(el_image_list *images, el_medium *document, size_t source,
                         const el_media_rules *rules, el_stop stop, el_error *err)
{
    el_medium *pages[EL_MAX_PAGES];
    size_t count;
    bool ok = el_read_pages(pages, &count, document, stop, err);
    for (size_t i = 0; i < count; i++) {
        ok = ok && add_image(images, pages[i], source, rules, err);
        el_medium_release(pages[i]);
    }
    return ok;
}

bool el_image_list_add(el_image_list *images, el_medium *medium, size_t source,
                       const el_media_rules *rules, el_stop stop, el_error *err)
{
    if (medium->kind == EL_DOCUMENT)
        return add_document(images, medium, source, rules, stop, err);
    return el_medium_is_video(medium) ? add_video(images, medium, source, rules, stop, err)
                                      : add_image(images, medium, source, rules, err);
}

void el_image_list_free(el_image_list *images)
{
    for (size_t i = 0; i < 2 * images->count; i++)
        el_medium_release(images->pictures[i / 2].frames[i % 2]);
    free(images->pictures);
    *images = (el_image_list){0};
}

static bool decode_tile(uint8_t *out, const el_picture *tile, el_canvas *canvas, el_stop stop,
                        el_error *err)
{
    const el_size whole = el_final_size(&tile->resizing);
    if (!canvas->rgb || canvas->item != tile->item) {
        free(canvas->rgb);
        *canvas = (el_canvas){el_new(whole.height, 3 * whole.width), SIZE_MAX};
        if (!canvas->rgb)
            return el_fail_memory(err);
        if (!el_medium_decode_and_resize(canvas->rgb, tile->frames[0], &tile->resizing, stop, err))
            return false;
        canvas->item = tile->item;
    }
    const size_t row = 3 * tile->size.width, top = tile->place.height * tile->size.height;
    for (size_t y = 0; y < tile->size.height; y++)
        memcpy(out + y * row,
               canvas->rgb + ((top + y) * tile->tiles.width + tile->place.width) * row, row);
    return true;
}

bool el_picture_decode_and_resize(uint8_t **pixels, const el_picture *picture, el_canvas *canvas,
                                  el_stop stop, el_error *err)
{
    const size_t count = el_picture_is_still(picture) ? 1 : 2;
    const size_t bytes = 3 * picture->size.width * picture->size.height;
    *pixels = el_new(count, bytes);
    bool ok = *pixels || el_fail_memory(err);
    if (ok && picture->tiles.width)
        return decode_tile(*pixels, picture, canvas, stop, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = el_medium_decode_and_resize(*pixels + i * bytes, picture->frames[i],
                                         &picture->resizing, stop, err);
    return ok;
}
