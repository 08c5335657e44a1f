#include "engine/media/image_list.h"

#include <math.h>

#include "engine/media/clip.h"

/* A video's chosen frames. */
typedef struct {
    el_medium *frames[EL_MAX_FRAMES];
    size_t numbers[EL_MAX_FRAMES], count;
    double rate;
    el_size size;
} selection;

static bool add_picture(el_image_list *images, el_picture picture, el_error *err)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): el_clip_read() has set the frames */
    const el_digest content[] = {picture.frames[0]->digest, picture.frames[1]->digest};
    const el_size cut[] = {picture.size, picture.tiles, picture.place};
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

static bool set_size(selection *s, const el_image_list *images, el_size upright,
                     const el_media_rules *rules, el_error *err)
{
    const size_t pairs = el_div_up(s->count, 2);
    s->size = el_frame_size(upright, 2 * pairs, rules->min_video_pixels, rules->max_frame_pixels);
    if (rules->max_video_pixels) {
        const el_size shared =
            el_clip_size(upright, s->count, rules->min_video_pixels, rules->max_video_pixels);
        s->size = shared.width * shared.height <= rules->max_frame_pixels ? shared : s->size;
    }
    const size_t tokens = images->video_tokens + pairs * el_tokens_of(s->size);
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
             el_clip_read(s->frames, &s->count, &clip, s->numbers, s->size, err);
    }
    el_clip_close(&clip);
    return ok;
}

static bool add_video(el_image_list *images, const el_medium *video, size_t source,
                      const el_media_rules *rules, el_stop stop, el_error *err)
{
    selection s = {0};
    bool ok = video->kind == EL_FRAME_LIST ? select_of_list(&s, images, video, rules, err)
                                           : select_of_file(&s, images, video, rules, stop, err);
    for (size_t first = 0; ok && first < s.count; first += 2) {
        const size_t second = el_min(first + 1, s.count - 1); /* an odd last frame is both */
        const double sum = (double)s.numbers[first] / s.rate + (double)s.numbers[second] / s.rate;
        ok = add_picture(images,
                         (el_picture){{s.frames[first], s.frames[second]},
                                      s.size,
                                      .source = source,
                                      .in_video = true,
                                      .seconds = sum / 2},
                         err);
        images->video_tokens += el_tokens_of(s.size);
    }
    for (size_t i = 0; i < s.count; i++)
        el_medium_release(s.frames[i]);
    return ok;
}

static bool add_in_tiles(el_image_list *images, el_picture image, const el_media_rules *rules,
                         el_error *err)
{
    const el_tiling *tiling = &rules->tiling;
    const el_size upright = el_upright_size(image.frames[0]);
    el_picture tile = image;
    tile.size = (el_size){tiling->side, tiling->side};
    tile.tiles = el_tile_grid(upright, tiling, rules->max_pixels);
    const size_t across = tile.tiles.width, count = across * tile.tiles.height;
    for (size_t i = 0; i < count; i++) {
        tile.place = (el_size){i % across, i / across};
        if (!add_picture(images, tile, err))
            return false;
    }
    image.size = el_whole_size(upright, tiling, rules->min_pixels, rules->max_pixels);
    return (count && !tiling->thumbnail) || add_picture(images, image, err);
}

bool el_image_list_add(el_image_list *images, el_medium *medium, size_t source,
                       const el_media_rules *rules, el_stop stop, el_error *err)
{
    if (el_medium_is_video(medium))
        return add_video(images, medium, source, rules, stop, err);
    el_picture image = {{medium, medium}, .source = source, .filter = rules->filter};
    if (rules->tiling.side)
        return add_in_tiles(images, image, rules, err);
    image.size = el_image_size(el_upright_size(medium), rules->min_pixels, rules->max_pixels);
    return add_picture(images, image, err);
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
    const el_size whole = {tile->tiles.width * tile->size.width,
                           tile->tiles.height * tile->size.height};
    if (!canvas->rgb || canvas->source != tile->source) {
        free(canvas->rgb);
        *canvas = (el_canvas){el_new(whole.height, 3 * whole.width), SIZE_MAX};
        if (!canvas->rgb)
            return el_fail_memory(err);
        if (!el_medium_decode_and_resize(canvas->rgb, tile->frames[0], whole, tile->filter, stop,
                                         err))
            return false;
        canvas->source = tile->source;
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
        ok = el_medium_decode_and_resize(*pixels + i * bytes, picture->frames[i], picture->size,
                                         picture->filter, stop, err);
    return ok;
}
