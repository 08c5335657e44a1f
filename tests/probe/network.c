/* A bare backbone and its tower, with no family or tokenizer. */
#include "engine/backends/embedding.h"
#include "engine/families/family.h"
#include "probe.h"

typedef struct {
    el_checkpoint checkpoint, projector;
    el_backbone backbone;
    el_tower tower;
    eligo_runtime *runtime;
    el_backend *backend;
    el_plan plan; /* for its scene and grids */
} network;

static void list_images(probe *p, network *n, size_t line)
{
    eligo_request *request = line_request(p, line);
    const el_media_rules rules = d3_rules();
    need(p, request);
    for (size_t i = 0; i < request->media_count; i++)
        need(p, el_image_list_add(&n->plan.images, request->media[i].medium, i, &rules,
                                  (el_stop){0}, &p->err));
    eligo_request_free(request);
}

static el_embedding *encode_image(probe *p, const network *n, const el_picture *picture)
{
    uint8_t *rgb;
    el_embedding *embedding;
    need(p, el_picture_decode_and_resize(&rgb, picture, NULL, (el_stop){0}, &p->err));
    const el_pixels pixels = {rgb, picture->size.width, picture->size.height,
                              el_picture_is_still(picture)};
    need(p, n->backend->encode_image(n->backend, &embedding, &pixels, (el_stop){0}, &p->err));
    free(rgb);
    return embedding;
}

/* The ids of pads stand for the pictures' tokens. */
static void lay_out(probe *p, network *n, const el_json *listed)
{
    const size_t image = count_of(n->checkpoint.settings, "image_token_id");
    const size_t video = count_of(n->checkpoint.settings, "video_token_id");
    el_plan *plan = &n->plan;
    while (plan->shared_prefix.count < listed->count) {
        uint64_t id;
        el_json_unsigned(&listed->items[plan->shared_prefix.count], &id);
        need(p, plan->images.count && (id == image || id == video)
                    ? el_plan_add_grid(plan, &p->err)
                    : el_tokens_append(&plan->shared_prefix, &(int32_t){(int32_t)id}, 1, &p->err));
    }
    for (size_t i = 0; i < plan->grids.count; i++)
        plan->grids.items[i].embedding = encode_image(p, n, &plan->images.pictures[i]);
}

static void run_prompt(probe *p, network *n, const el_json *given)
{
    const size_t width = n->backbone.width, block = count_of(given, "state_tokens");
    float *hidden = el_arena_new(&p->arena, width, sizeof *hidden);
    lay_out(p, n, el_json_get(given, "input_ids"));
    const el_tokens *ids = &n->plan.shared_prefix;
    el_span spans[] = {{ids->ids, block, EL_NO_PARENT, .grids = n->plan.grids},
                       {ids->ids + block, ids->count - block, block ? 0 : EL_NO_PARENT, NULL, 1,
                        hidden, .grids = n->plan.grids}};
    need(p, n->backend->run(n->backend, &(el_pass){spans + !block, block ? 2 : 1}, &p->err));
    put_floats(&p->out, hidden, width);
    for (size_t i = 0; i < n->plan.grids.count; i++)
        n->plan.grids.items[i].embedding->free((el_embedding *)n->plan.grids.items[i].embedding);
}

static void put_embeddings(probe *p, network *n, const el_json *given)
{
    (void)given;
    el_put(&p->out, "[");
    for (size_t i = 0; i < n->plan.images.count; i++) {
        el_embedding *embedding = encode_image(p, n, &n->plan.images.pictures[i]);
        el_put_json_comma(&p->out);
        put_floats(&p->out, el_embedding_rows(embedding), embedding->bytes / sizeof(float));
        embedding->free(embedding);
    }
    el_put(&p->out, "]");
}

static void for_each_line(probe *p, void (*work)(probe *, network *, const el_json *))
{
    const el_settings settings = el_settings_of(p->options);
    const char *projector = settings.spec.projector;
    network *n = el_arena_new(&p->arena, 1, sizeof *n);
    need(p, el_checkpoint_open(&n->checkpoint, p->path, NULL, &p->err) &&
                el_backbone_read_settings(&n->backbone, &n->checkpoint, &p->err) &&
                el_backbone_bind(&n->backbone, &n->checkpoint, &p->err) &&
                (!projector || el_checkpoint_open(&n->projector, projector, NULL, &p->err)) &&
                (!(projector || el_json_get(n->checkpoint.settings, "vision_config")) ||
                 !n->backbone.architecture->tower ||
                 el_tower_bind(&n->tower, projector ? &n->projector : &n->checkpoint, &n->backbone,
                               &p->err)) &&
                el_runtime_open(&n->runtime, &settings, &p->err));
    for (size_t i = 0; i < p->line_count; i++) {
        const el_json *given = line_json(p, i);
        const el_str mode = el_json_str(el_json_get(given, "attention_mode"));
        const el_mask mask = el_str_is(mode, "causal")         ? EL_MASK_CAUSAL
                             : el_str_is(mode, "prefix_bidir") ? EL_MASK_BLOCKS
                                                               : EL_MASK_FULL;
        const el_network parts = {.backbone = &n->backbone,
                                  .tower = n->tower.architecture ? &n->tower : NULL,
                                  .mask = mask,
                                  .precision = settings.precision};
        el_placement placement;
        need(p, el_place(&placement, n->runtime, parts, &p->err));
        n->backend = placement.backend;
        el_pool_acquire(placement.lane->pool);
        if (el_json_get(given, "questions"))
            list_images(p, n, i);
        work(p, n, given);
        el_put(&p->out, "\n");
        el_plan_free(&n->plan);
        el_pool_release(placement.lane->pool);
        n->backend->close(n->backend);
    }
    eligo_runtime_close(n->runtime);
    el_tower_free(&n->tower);
    el_backbone_free(&n->backbone);
    el_checkpoint_close(&n->checkpoint);
    el_checkpoint_close(&n->projector);
}

/* The last row, for "input_ids", "attention_mode" and "state_tokens". A line that is also a request
 * brings the media. */
void probe_forward(probe *p)
{
    for_each_line(p, run_prompt);
}

/* The tower's rows for each picture of a request. */
void probe_encode_images(probe *p)
{
    for_each_line(p, put_embeddings);
}
