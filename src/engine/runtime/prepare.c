/* From a request to a plan that is ready to run. Only the tower needs the pool, so other requests
 * can run while this one's media are decoded. */
#include "base/system.h"
#include "engine/families/features.h"
#include "engine/families/stem.h"
#include "engine/runtime/engine.h"
#include "engine/runtime/limits.h"

enum { MAX_BYTES_DECODED_AHEAD = 32 << 20 };

typedef struct {
    el_plan *plan;
    const eligo_model *model;
    const eligo_request *request;
    double *measures;
    el_stop stop;
    el_error *err;
    el_ticket ticket;
    el_canvas canvas;
} preparation;

static bool blame(const preparation *p, size_t source)
{
    const el_media_item *item = &p->request->media[source];
    const el_error original = *p->err;
    if (original.status != ELIGO_ERR_MEDIA && original.status != ELIGO_ERR_TOO_LONG)
        return false;
    el_blame(p->err, NULL, item->field);
    if (item->medium->name) { /* the name tells a person more than the field */
        memcpy(p->err->message, original.message, sizeof original.message);
        el_error_prefix(p->err, "%s", item->medium->name);
    }
    return false;
}

static el_media_rules rules_for(const preparation *p)
{
    el_media_rules rules = p->model->spec.media;
    const size_t limit = p->request->max_pixels ? p->request->max_pixels : p->model->max_pixels;
    if (limit) {
        rules.max_pixels = limit;
        rules.min_pixels = el_min(rules.min_pixels, limit);
        rules.max_frame_pixels = el_min(rules.max_frame_pixels, limit);
    }
    return rules;
}

static bool add_to_list(const preparation *p, size_t source, const el_media_rules *rules)
{
    el_medium *medium = p->request->media[source].medium;
    const bool runs_program = medium->kind == EL_VIDEO_FILE || medium->kind == EL_DOCUMENT;
    el_slots *slots = runs_program ? &p->model->runtime->decoding : NULL;
    if (slots && !el_slots_enter(slots, p->stop, p->err))
        return false;
    const bool ok = el_image_list_add(&p->plan->images, medium, source, rules, p->stop, p->err);
    if (slots)
        el_slots_leave(slots);
    return ok;
}

static bool list_images(const preparation *p)
{
    el_image_list *images = &p->plan->images;
    if (!p->model->spec.tower) {
        *p->err = p->model->spec.no_vision_reason;
        return el_blame(p->err, NULL, p->request->media->field);
    }
    const el_media_rules rules = rules_for(p);
    for (size_t i = 0, counted = 0, tokens = 0; i < p->request->media_count; i++) {
        if (!rules.max_frames && el_medium_is_video(p->request->media[i].medium)) {
            (void)el_fail(p->err, ELIGO_ERR_UNSUPPORTED,
                          "the model sees images, but no video; use d3 or Clef");
            return el_blame(p->err, NULL, p->request->media[i].field);
        }
        if (!add_to_list(p, i, &rules))
            return blame(p, i);
        while (counted < images->count)
            tokens += el_picture_tokens(&images->pictures[counted++]);
        if (tokens > p->plan->context) {
            (void)el_fail_over(p->err, ELIGO_ERR_TOO_LONG, p->plan->context,
                               "with this one, the media take %zu tokens, but the model's context "
                               "is %zu; give fewer, or lower max-pixels",
                               tokens, p->plan->context);
            return blame(p, i);
        }
    }
    return true;
}

/* ---- The tower ---- */

static bool find_embedding(const preparation *p, size_t i)
{
    el_grid *grid = &p->plan->grids.items[i];
    if (!grid->embedding)
        grid->embedding =
            el_embedding_cache_find(&p->model->runtime->embedding_cache, p->model->backend,
                                    &p->plan->images.pictures[i].key);
    return grid->embedding;
}

static bool decode_and_resize(preparation *p, size_t i, uint8_t **rgb)
{
    const el_picture *picture = &p->plan->images.pictures[i];
    el_slots *slots = &p->model->runtime->decoding;
    if (!el_slots_enter(slots, p->stop, p->err))
        return false;
    const bool ok = el_picture_decode_and_resize(rgb, picture, &p->canvas, p->stop, p->err);
    el_slots_leave(slots);
    return ok || blame(p, picture->source);
}

static bool yield_or_stop(void *context)
{
    preparation *p = context;
    if (!el_stopped(p->stop))
        el_scheduler_yield(&p->ticket);
    return el_stopped(p->stop);
}

static bool encode(preparation *p, size_t i, const uint8_t *rgb)
{
    const el_picture *picture = &p->plan->images.pictures[i];
    const el_pixels pixels = {rgb, picture->size.width, picture->size.height,
                              el_picture_is_still(picture)};
    const el_tower *tower = p->model->spec.tower;
    eligo_runtime *runtime = p->model->runtime;
    el_backend *backend = p->model->backend;
    el_embedding *embedding;
    const size_t patches = el_patches_per_token(tower) * el_picture_tokens(picture);
    p->ticket = (el_ticket){.cost = el_cost_of(patches, tower->layers.count, tower->width),
                            .stop = p->stop};
    if (!el_scheduler_acquire(&p->ticket, &p->model->lane->scheduler))
        return el_fail_stopped(p->err);
    /* Another request may have encoded it while this one waited. */
    if (!find_embedding(p, i) &&
        backend->encode_image(backend, &embedding, &pixels, (el_stop){yield_or_stop, p}, p->err) &&
        el_embedding_cache_add(&runtime->embedding_cache, backend, &picture->key, embedding,
                               p->err)) {
        p->plan->grids.items[i].embedding = embedding;
        p->measures[ELIGO_ENCODED_PICTURES]++;
    }
    el_scheduler_release(&p->ticket);
    p->measures[ELIGO_QUEUE_SECONDS] += p->ticket.waited;
    return p->plan->grids.items[i].embedding;
}

/* The first few are decoded and resized before any is encoded, so that a damaged one is refused at
 * once. */
static bool encode_images(preparation *p)
{
    const el_image_list *images = &p->plan->images;
    uint8_t **decoded = el_new(images->count, sizeof *decoded);
    bool ok = decoded || el_fail_memory(p->err);
    for (size_t i = 0, bytes = 0; ok && i < images->count && bytes < MAX_BYTES_DECODED_AHEAD; i++) {
        ok = find_embedding(p, i) || decode_and_resize(p, i, &decoded[i]);
        bytes +=
            decoded[i] ? 3 * images->pictures[i].size.width * images->pictures[i].size.height : 0;
    }
    for (size_t i = 0; decoded && i < images->count; i++) {
        ok = ok && (find_embedding(p, i) || ((decoded[i] || decode_and_resize(p, i, &decoded[i])) &&
                                             encode(p, i, decoded[i])));
        free(decoded[i]);
    }
    free(decoded);
    free(p->canvas.rgb);
    return ok;
}

/* ---- The prompts ---- */

/* Does all that needs no pass: it lists the pictures, and writes and tokenizes the prompts. */
static bool make_plan(const preparation *p, bool wants_features)
{
    const eligo_model *model = p->model;
    const eligo_request *request = p->request;
    el_plan *plan = p->plan;
    if (!el_plan_init(plan, &request->request, model->spec.context, p->err))
        return false;
    plan->wants_features = wants_features;
    plan->option_cache = &model->runtime->option_cache;
    plan->backend = model->backend;
    if (!el_check_text_sizes(request, &model->spec, p->err) ||
        (request->media_count && !list_images(p)))
        return false;
    const double start = el_now();
    const bool ok = el_model_spec_plan(plan, &model->spec, &request->request, p->err) ||
                    el_blame_long_text(request, p->err);
    p->measures[ELIGO_TOKENIZE_SECONDS] = el_now() - start;
    return ok && el_check_token_count(request, plan, p->err) &&
           (!wants_features || model->spec.feature_count ||
            el_plan_features(plan, &model->spec, &request->request, p->err));
}

bool el_plan_only(el_plan *plan, const eligo_model *model, const eligo_request *request,
                  bool wants_features, el_stop stop, el_error *err)
{
    double measures[EL_MEASURES];
    const preparation p = {.plan = plan,
                           .model = model,
                           .request = request,
                           .measures = measures,
                           .stop = stop,
                           .err = err};
    return make_plan(&p, wants_features);
}

bool el_count_tokens(size_t *count, const eligo_model *model, const eligo_request *request,
                     bool wants_features, el_stop stop, el_error *err)
{
    el_plan plan;
    const bool ok = el_plan_only(&plan, model, request, wants_features, stop, err);
    *count = plan.input_tokens;
    el_end_plan(&plan, model);
    return ok;
}

bool el_prepare(el_plan *plan, const eligo_model *model, const eligo_request *request,
                bool wants_features, double measures[EL_MEASURES], el_stop stop, el_error *err)
{
    preparation p = {.plan = plan,
                     .model = model,
                     .request = request,
                     .measures = measures,
                     .stop = stop,
                     .err = err};
    const double start = el_now();
    if (!make_plan(&p, wants_features))
        return false;
    const double before_stem = el_now();
    if (model->spec.mask == EL_MASK_CAUSAL && model->lane->cache.budget)
        plan->stem = el_find_stem(plan, &model->spec, &request->request);
    measures[ELIGO_TOKENIZE_SECONDS] += el_now() - before_stem;
    if (!request->media_count)
        return true;
    const bool ok = encode_images(&p);
    measures[ELIGO_PICTURES] = (double)plan->images.count;
    measures[ELIGO_MEDIA_SECONDS] =
        el_now() - start - measures[ELIGO_TOKENIZE_SECONDS] - measures[ELIGO_QUEUE_SECONDS];
    return ok;
}

void el_end_plan(el_plan *plan, const eligo_model *model)
{
    for (size_t i = 0; i < plan->grids.count; i++)
        el_embedding_cache_release(&model->runtime->embedding_cache,
                                   plan->grids.items[i].embedding);
    if (plan->impl)
        model->spec.family->end_plan(plan);
    el_plan_free(plan);
}
