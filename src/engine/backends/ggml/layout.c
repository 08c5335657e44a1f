#include "engine/backends/ggml/layout.h"

enum { AXES = 4, OWN_TENSORS = 16 };

static void send(gg_tensor *tensor, const void *values)
{
    if (tensor)
        ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
}

/* ---- The small tensors ---- */

/* The host's copy of a gg_places. */
typedef struct {
    size_t count;
    int32_t *positions;
    float *last_key, *own_key;
} host_places;

typedef struct {
    host_places rows, wanted;
    int32_t *sources, *types, *wanted_rows;
    float *counting;
} indices;

static host_places carve_places(el_carver *carver, size_t count)
{
    host_places p = {.count = count};
    p.positions = el_carve(carver, AXES * count, sizeof *p.positions);
    p.last_key = el_carve(carver, count, sizeof *p.last_key);
    p.own_key = el_carve(carver, count, sizeof *p.own_key);
    return p;
}

static indices carve_indices(el_carver *carver, const gg_layout *l)
{
    const size_t rows = l->tree.rows, wanted = l->wanted ? (size_t)l->wanted->ne[0] : 0;
    indices out;
    out.rows = carve_places(carver, rows);
    out.wanted = carve_places(carver, wanted);
    out.sources = el_carve(carver, rows, sizeof *out.sources);
    out.types = el_carve(carver, rows, sizeof *out.types);
    out.wanted_rows = el_carve(carver, wanted, sizeof *out.wanted_rows);
    out.counting = el_carve(carver, (size_t)l->places.visible.counting->ne[0], sizeof(float));
    return out;
}

/* `s` is any segment on whose path the token lies. */
static void set_place(host_places out, size_t row, const gg_model *m, const el_segment *s,
                      size_t position)
{
    const el_position at =
        el_position_of(m->shape->mrope ? s->span->grids : (el_grids){0}, position);
    while (position < s->position)
        s = s->parent;
    for (size_t axis = 0; axis < EL_COUNT(at.axes); axis++)
        out.positions[axis * out.count + row] = (int32_t)at.axes[axis];
    out.last_key[row] = (float)el_visible_keys(m->mask, 0, s, position).end;
    out.own_key[row] = (float)(position + 1);
}

static void fill_indices(indices out, const gg_layout *l, const gg_model *m)
{
    size_t wanted = 0;
    for (const el_segment *s = l->tree.segments; s < l->tree.segments + l->tree.count; s++) {
        for (size_t i = 0; !s->from && i < s->count; i++) {
            const size_t row = s->row + i, position = s->position + i;
            set_place(out.rows, row, m, s, position);
            out.types[row] = (int32_t)s->span->type;
            out.sources[row] = s->source ? (int32_t)el_row_on_path(s->source, position) : 0;
        }
        for (size_t i = l->wanted ? s->span->want : 0; i; i--, wanted++) {
            set_place(out.wanted, wanted, m, s, el_segment_end(s) - i);
            out.wanted_rows[wanted] = (int32_t)el_row_on_path(s, el_segment_end(s) - i);
        }
    }
    for (int64_t i = 0; i < l->places.visible.counting->ne[0]; i++)
        out.counting[i] = (float)(i + 1);
}

static void send_places(const gg_places *places, host_places host)
{
    send(places->positions, host.positions);
    send(places->visible.last_key, host.last_key);
    send(places->visible.own_key, host.own_key);
}

static bool send_indices(const gg_layout *l, const gg_work *w)
{
    el_carver carver = {0};
    carve_indices(&carver, l);
    void *memory = el_new(carver.used, 1);
    if (!memory)
        return el_fail_memory(w->err);
    carver = (el_carver){memory, 0};
    const indices host = carve_indices(&carver, l);
    fill_indices(host, l, w->m);
    send_places(&l->places, host.rows);
    send_places(&l->wanted_places, host.wanted);
    send(l->places.visible.counting, host.counting);
    send(l->sources, host.sources);
    send(l->types, host.types);
    send(l->wanted, host.wanted_rows);
    free(memory);
    return true;
}

/* ---- Making the tensors ---- */

static gg_places new_places(struct ggml_context *c, const gg_model *m, int64_t rows,
                            gg_tensor *counting)
{
    gg_places p = {.visible.counting = counting};
    p.positions = ggml_new_tensor_1d(c, GGML_TYPE_I32, (m->shape->mrope ? AXES : 1) * rows);
    p.visible.last_key = ggml_new_tensor_2d(c, GGML_TYPE_F32, 1, rows);
    p.visible.own_key = ggml_new_tensor_2d(c, GGML_TYPE_F32, 1, rows);
    return p;
}

static void add_wanted(gg_layout *l, struct ggml_context *c, const gg_model *m)
{
    int64_t wanted = 0;
    for (const el_segment *s = l->tree.segments; s < l->tree.segments + l->tree.count; s++)
        wanted += (int64_t)s->span->want;
    l->wanted = ggml_new_tensor_1d(c, GGML_TYPE_I32, wanted);
    l->hidden = ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)m->shape->width, wanted);
    l->wanted_places = new_places(c, m, wanted, l->places.visible.counting);
}

/* A last layer wants the queries of a few rows only. */
static void add_projected(gg_layout *l, struct ggml_context *c, const gg_model *m)
{
    const el_weight *parts = m->shape->layers.at[m->shared_layers].parts;
    for (size_t i = m->shared_layers + 1 == m->layer_count; i < EL_COUNT(l->projected); i++)
        l->projected[i] = ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)parts[EL_ATTN_Q + i].rows,
                                             (int64_t)l->tree.all_rows);
}

/* How many stand-ins the pass's prefixes are to have. */
static size_t count_stand_ins(const gg_layout *l, const gg_work *w)
{
    size_t count = 0, bytes = 0;
    for (size_t i = 0; i < l->tree.count; i++) {
        const gg_prefix *prefix = l->segments[i].prefix;
        count += prefix != NULL;
        bytes += prefix ? gg_prefix_size(&w->m->base, prefix->base.tokens) : 0;
    }
    const bool may_replay = gg_replays_graphs(&w->m->device) && gg_workspace_repeats(w->space);
    return may_replay && bytes <= GG_KEPT_BYTES / 2 ? count : 0;
}

static bool add_stand_ins(gg_layout *l, struct ggml_context *c, const gg_work *w)
{
    for (gg_segment *s = l->segments; s < l->segments + l->tree.count; s++) {
        if (!s->prefix)
            continue;
        s->prefix = gg_prefix_within(c, w->m, s->prefix->base.tokens);
        if (!s->prefix)
            return el_fail_memory(w->err);
        s->is_stand_in = true;
    }
    return true;
}

static bool make_tensors(gg_layout *l, gg_work *w)
{
    gg_model *m = w->m;
    const el_tree *tree = &l->tree;
    const int64_t rows = (int64_t)tree->rows;
    const size_t keys = el_round_up(el_tree_longest(tree), GG_KEY_BLOCK);
    l->segments = el_new(tree->count, sizeof *l->segments);
    if (!l->segments)
        return el_fail_memory(w->err);
    for (size_t i = 0; i < tree->count; i++) {
        const el_segment *s = &tree->segments[i];
        l->segments[i].prefix = (gg_prefix *)(s->from ? s->from : s->keep);
    }
    const size_t stand_ins = count_stand_ins(l, w);
    l->block = gg_next_block(w->space, GG_FOR_TENSORS,
                             OWN_TENSORS + stand_ins * gg_prefix_tensors(m), w->err);
    if (!l->block)
        return false;
    struct ggml_context *c = l->block->context;
    l->x = ggml_new_tensor_2d(c, GGML_TYPE_F32, (int64_t)m->shape->width,
                              l->forks ? (int64_t)tree->all_rows : rows);
    l->places = new_places(c, m, rows, ggml_new_tensor_1d(c, GGML_TYPE_F32, (int64_t)keys));
    if (l->shared)
        l->sources = ggml_new_tensor_1d(c, GGML_TYPE_I32, rows);
    if (m->shape->head_layers)
        l->types = ggml_new_tensor_1d(c, GGML_TYPE_I32, rows);
    if (!l->forks)
        add_wanted(l, c, m);
    else if (el_tree_has_shared_rows(tree))
        add_projected(l, c, m);
    return (!stand_ins || add_stand_ins(l, c, w)) &&
           gg_block_place_again(l->block, &m->heap, w->err) && send_indices(l, w);
}

static bool embed(const gg_layout *l, const el_backbone *b, el_error *err)
{
    const size_t size = l->tree.rows * b->width * sizeof(float);
    float *x = malloc(size);
    const bool ok = (x || el_fail_memory(err)) && el_tree_embed(x, b->width, &l->tree, b, err);
    if (ok)
        ggml_backend_tensor_set(l->x, x, 0, size);
    free(x);
    return ok;
}

bool gg_layout_of_pass(gg_layout *l, gg_work *w, const el_pass *pass)
{
    gg_model *m = w->m;
    if (!el_tree_of_pass(&l->tree, pass, w->err))
        return false;
    el_tree_reserve_prefixes(&l->tree, &m->base, gg_prefix_new);
    l->forks = m->shared_layers < m->layer_count && !el_tree_has_only_whole_prompts(&l->tree);
    return make_tensors(l, w) && embed(l, m->shape, w->err);
}

bool gg_layout_of_prompts(gg_layout *l, gg_work *w, const gg_layout *shared, size_t *next)
{
    l->shared = shared;
    return el_tree_of_prompts(&l->tree, &shared->tree, next, w->m->base.pass_tokens, w->err) &&
           (!l->tree.count || make_tensors(l, w));
}

void gg_read_hidden(const gg_layout *l)
{
    size_t at = 0;
    for (const el_segment *s = l->tree.segments; s < l->tree.segments + l->tree.count; s++) {
        const size_t size = s->span->want * l->x->nb[1];
        if (size)
            ggml_backend_tensor_get(l->hidden, s->span->hidden, at, size);
        at += size;
    }
}

void gg_layout_free(gg_layout *l, gg_work *w)
{
    for (size_t i = 0; l->segments && i < l->tree.count; i++)
        if (l->segments[i].is_stand_in)
            l->segments[i].prefix->base.free(&l->segments[i].prefix->base);
    gg_leave_block(w->space, l->block);
    free(l->segments);
    el_tree_free(&l->tree);
    *l = (gg_layout){0};
}
