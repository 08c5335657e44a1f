/* From a request to a plan that is ready to run. Only the tower needs the pool, so other requests
 * can run while this one's media are decoded. */
#include "base/system.h"
#include "engine/engine.h"

typedef struct {
    el_plan *plan;
    const eligo_model *model;
    const eligo_request *request;
    el_stop stop;
    el_error *err;
} preparation;

static bool blame(const preparation *p, size_t source)
{
    const el_shown *shown = &p->request->shown[source];
    const el_error own = *p->err;
    if (own.status != ELIGO_ERR_MEDIA && own.status != ELIGO_ERR_TOO_LONG)
        return false;
    el_blame(p->err, NULL, shown->field);
    if (shown->medium->name) { /* which tells a person more */
        memcpy(p->err->message, own.message, sizeof own.message);
        el_error_prefix(p->err, "%s", shown->medium->name);
    }
    return false;
}

static el_media_rules rules_for(const preparation *p)
{
    el_media_rules rules = *p->model->profile.family->media;
    const size_t most = p->request->max_pixels ? p->request->max_pixels : p->model->max_pixels;
    if (most) {
        rules.most_pixels = most;
        rules.least_pixels = el_min(rules.least_pixels, most);
        rules.most_frame_pixels = el_min(rules.most_frame_pixels, most);
    }
    return rules;
}

static bool set_scene(const preparation *p)
{
    el_scene *scene = &p->plan->scene;
    if (!p->model->profile.tower) {
        *p->err = p->model->profile.blindness;
        return el_blame(p->err, NULL, p->request->shown->field);
    }
    const el_media_rules rules = rules_for(p);
    for (size_t i = 0, counted = 0, tokens = 0; i < p->request->shown_count; i++) {
        if (!el_scene_add(scene, p->request->shown[i].medium, i, &rules, p->stop, p->err))
            return blame(p, i);
        while (counted < scene->count)
            tokens += el_tokens_of(scene->pictures[counted++].size);
        if (tokens > p->plan->context)
            return el_fail_over(p->err, ELIGO_ERR_TOO_LONG, p->plan->context,
                                "with this one, the media take %zu tokens, but the model's context "
                                "is %zu; give fewer, or lower max-pixels",
                                tokens, p->plan->context) ||
                   blame(p, i);
    }
    return true;
}

/* The same picture may have been encoded since it was looked for: by this request, or another. */
static bool encode(const preparation *p, size_t i, const uint8_t *rgb, double *encoded)
{
    const el_picture *picture = &p->plan->scene.pictures[i];
    const el_pixels pixels = {rgb, picture->size.width, picture->size.height,
                              el_picture_is_still(picture)};
    eligo_runtime *runtime = p->model->runtime;
    el_backend *backend = p->model->backend;
    el_grid *grid = &p->plan->grids.items[i];
    el_sight *sight;
    el_pool_acquire(runtime->pool);
    grid->sight = el_sights_find(&runtime->sights, backend, &picture->key);
    if (!grid->sight && backend->see(backend, &sight, &pixels, p->stop, p->err) &&
        el_sights_add(&runtime->sights, backend, &picture->key, sight, p->err)) {
        grid->sight = sight;
        ++*encoded;
    }
    el_pool_release(runtime->pool);
    return grid->sight;
}

/* All are drawn before any is encoded, so that a damaged one is refused at once. Their pixels take
 * less room than the rows that they become. */
static bool see_all(const preparation *p, double *encoded)
{
    const el_scene *scene = &p->plan->scene;
    el_grid *grids = p->plan->grids.items;
    uint8_t **drawn = el_new(scene->count, sizeof *drawn);
    bool ok = drawn || el_fail_memory(p->err);
    for (size_t i = 0; ok && i < scene->count; i++) {
        const el_picture *picture = &scene->pictures[i];
        grids[i].sight =
            el_sights_find(&p->model->runtime->sights, p->model->backend, &picture->key);
        ok = grids[i].sight || el_picture_draw(&drawn[i], picture, p->stop, p->err) ||
             blame(p, picture->source);
    }
    for (size_t i = 0; drawn && i < scene->count; i++) {
        ok = ok && (grids[i].sight || encode(p, i, drawn[i], encoded));
        free(drawn[i]);
    }
    free(drawn);
    return ok;
}

bool el_prepare(el_plan *plan, const eligo_model *model, const eligo_request *request,
                double measures[EL_MEASURES], el_stop stop, el_error *err)
{
    const preparation p = {plan, model, request, stop, err};
    const double start = el_now();
    if (!el_plan_init(plan, &request->request, model->profile.context, err) ||
        (request->shown_count && !set_scene(&p)))
        return false;
    const double before_text = el_now();
    bool ok = el_profile_plan(plan, &model->profile, &request->request, err);
    measures[ELIGO_TOKENIZE_SECONDS] = el_now() - before_text;
    if (ok && request->shown_count) {
        ok = see_all(&p, &measures[ELIGO_ENCODED_PICTURES]);
        measures[ELIGO_PICTURES] = (double)plan->scene.count;
        measures[ELIGO_MEDIA_SECONDS] = el_now() - start - measures[ELIGO_TOKENIZE_SECONDS];
    }
    return ok;
}

void el_end_plan(el_plan *plan, const eligo_model *model)
{
    el_sights_give_back(&model->runtime->sights, plan->grids);
    el_plan_free(plan);
}
