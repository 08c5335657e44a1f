/* Softmax attention, with grouped queries (GQA). With u = norm(x), for each head and token:
 *
 *     q = rope(norm(q(u)));   k = rope(norm(k(u)));   v = v(u)
 *     x += out((sum of softmax(q k / sqrt(dim)) * v) * sigmoid(gate(u)))
 *
 * An architecture may lack the QK-norm, RoPE or the gate. A task takes a few tokens' queries of one
 * KV head through their keys, a block at a time. */
#include <math.h>

#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/prefix.h"
#include "engine/backends/cpu/rope.h"
#include "engine/backends/cpu/steps.h"

static el_step begin(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    return el_step_begin_in(cpu, pass, layout, layer, EL_MIXER_NORM, EL_ATTN_Q, EL_ATTN_OUT);
}

static void norm_and_rotate(const el_step *step, float *head, el_part norm, const el_piece *piece,
                            size_t token)
{
    if (el_has_part(step->layer->shape, norm))
        el_norm_apply(step->kernels, head, &step->layer->norm[norm], head);
    if (step->layer->rope)
        el_apply_rope(step->cpu->shape, step->layer->rope, head, piece->segment->span->grids,
                      piece->position + token);
}

/* One KV head's key and value for the first token of a segment of the layout that has the keys. */
static const float *kv_of(const el_step *step, const el_segment *s, size_t head)
{
    const el_layout *owner = step->chunk.layout->kv_owner;
    const size_t stride = el_kv_stride(step->cpu);
    if (s->from && step->index < step->cpu->shared_layers)
        return (float *)el_cpu_prefix_part(step->cpu, s->from, step->index) +
               head * s->from->tokens * stride;
    return (float *)owner->kv.data + (head * owner->stored_rows + s->row) * stride;
}

/* ---- Keys and values ---- */

/* The tile's columns count through the keys and then the values. */
static void kv_tile(const el_step *step, el_region tile, el_worker *worker)
{
    const el_cpu *cpu = step->cpu;
    const el_backbone *b = cpu->shape;
    const el_layout *layout = step->chunk.layout;
    const size_t dim = b->head_dim, head = tile.column / dim % b->kv_heads;
    const bool is_value = tile.column >= b->kv_heads * dim;
    const size_t first = head * layout->stored_rows + step->chunk.row;
    tile.column = head * dim;
    el_step_project(step, is_value ? EL_ATTN_V : EL_ATTN_K, tile, worker->tile[0], dim, worker);
    for (const el_piece *p = cpu->pieces; p < cpu->pieces + step->chunk.piece_count; p++) {
        const size_t end = el_min(p->row + p->count, tile.row + tile.rows);
        for (size_t r = el_max(p->row, tile.row); r < end; r++) {
            float *projected = worker->tile[0] + (r - tile.row) * dim;
            if (!is_value)
                norm_and_rotate(step, projected, EL_ATTN_K_NORM, p, r - p->row);
            cpu->attention->store((float *)layout->kv.data + (first + r) * el_kv_stride(cpu),
                                  projected, dim, is_value);
        }
    }
}

static void keep_task(void *context, size_t task, size_t worker)
{
    const el_step *step = context;
    const el_backbone *b = step->cpu->shape;
    const el_segment *last = &step->chunk.layout->tree.segments[task / b->kv_heads];
    const size_t head = task % b->kv_heads, stride = el_kv_stride(step->cpu);
    (void)worker;
    if (!last->keep)
        return;
    float *out = el_cpu_prefix_part(step->cpu, last->keep, step->index);
    for (const el_segment *s = last; s; s = s->parent)
        memcpy(out + (head * el_segment_end(last) + s->position) * stride, kv_of(step, s, head),
               s->count * stride * sizeof(float));
}

static void project_kv(const el_step *step)
{
    const el_backbone *b = step->cpu->shape;
    el_step_norm(step, NULL);
    el_step_tiles(step, 2 * b->kv_heads * b->head_dim, b->head_dim, kv_tile);
}

static void save_kept_kv(el_step *step)
{
    const el_cpu *cpu = step->cpu;
    const el_tree *tree = &step->chunk.layout->tree;
    bool keep = false;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        keep = keep || s->keep;
    if (keep && step->index < cpu->shared_layers)
        el_pool_run(cpu->pool, tree->count * cpu->shape->kv_heads, keep_task, step);
}

void el_cpu_kv(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer)
{
    el_step step = begin(cpu, pass, layout, layer);
    layout->kv_owner = layout;
    while (el_step_next(&step))
        project_kv(&step);
    save_kept_kv(&step);
}

/* ---- Queries ---- */

/* From the normed rows into `queries`, from its row `first` on. */
static void project_queries(const el_step *step, float *queries, size_t first)
{
    const size_t stride = el_padded(el_query_width(step->cpu->shape));
    el_step_project_all(step, EL_ATTN_Q, (el_floats){queries + first * stride, stride});
}

void el_cpu_queries(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                    float *queries)
{
    el_step step = begin(cpu, pass, layout, layer);
    while (el_step_next(&step)) {
        el_step_norm(&step, NULL);
        project_queries(&step, queries, step.chunk.row);
    }
}

/* ---- Attending ---- */

/* Some tokens of one piece, and the query heads of one KV head: a lane for each pair. */
typedef struct {
    const el_step *step; /* its extra is the `queries` of el_cpu_attention() */
    el_piece tokens;
    const el_segment *last; /* of the path whose keys they see, in the layout that has those */
    size_t kv_head, group;
    size_t token_stride, head_stride; /* of the queries */
} lanes;

/* The first of a token's queries. If the architecture has gates, each follows its query. */
static const float *queries_of(const lanes *l, size_t token)
{
    const float *shared = l->step->extra;
    const size_t row =
        shared ? el_row_on_path(l->last, l->tokens.position + token) : l->tokens.row + token;
    return (shared ? shared : l->step->cpu->queries) + row * l->token_stride +
           l->kv_head * l->group * l->head_stride;
}

static el_key_range visible_to(const lanes *l, size_t token)
{
    return el_visible_keys(l->step->cpu->mask, l->step->layer->shape->window, l->last,
                           l->tokens.position + token);
}

static void load_queries(el_attention_tile *tile, const lanes *l)
{
    const el_cpu *cpu = l->step->cpu;
    tile->count = l->tokens.count * l->group;
    tile->dim = cpu->shape->head_dim;
    tile->scale = 1 / sqrtf((float)tile->dim);
    for (size_t token = 0, lane = 0; token < l->tokens.count; token++) {
        const el_key_range visible = visible_to(l, token);
        const float *query = queries_of(l, token);
        for (size_t head = 0; head < l->group; head++, lane++, query += l->head_stride) {
            memcpy(tile->rows[lane], query, tile->dim * sizeof *query);
            norm_and_rotate(l->step, tile->rows[lane], EL_ATTN_Q_NORM, &l->tokens, token);
            el_set_visible_keys(tile, lane, visible);
        }
    }
    cpu->attention->begin(tile);
}

static void attend_to_keys(el_attention_tile *tile, const lanes *l)
{
    const el_cpu *cpu = l->step->cpu;
    const size_t end = visible_to(l, l->tokens.count - 1).end, stride = el_kv_stride(cpu);
    /* Blocks are aligned to the prompt's start, so that they do not depend on the task. */
    el_key_block block;
    for (block.first = visible_to(l, 0).first / EL_KEY_BLOCK * EL_KEY_BLOCK; block.first < end;
         block.first += EL_KEY_BLOCK) {
        block.count = el_min(EL_KEY_BLOCK, end - block.first);
        size_t left = block.count;
        for (const el_segment *s = l->last; left; s = s->parent) {
            if (s->position >= block.first + left)
                continue;
            const float *kv = kv_of(l->step, s, l->kv_head);
            for (; left && block.first + left > s->position; left--)
                block.rows[left - 1] = kv + (block.first + left - 1 - s->position) * stride;
        }
        cpu->attention->attend(tile, &block);
    }
}

static void store_results(el_attention_tile *tile, const lanes *l)
{
    const el_step *step = l->step;
    const size_t dim = tile->dim, row_stride = EL_COUNT(tile->rows[0]);
    for (size_t token = 0, lane = 0; token < l->tokens.count; token++) {
        for (size_t head = 0; head < l->group; head++, lane++) {
            float *out = tile->rows[lane];
            step->kernels->scale(out, out, 1 / tile->sum[lane], dim);
            if (step->cpu->shape->architecture->output_gate)
                step->kernels->sigmoid_gate(
                    out, out, queries_of(l, token) + head * l->head_stride + dim, dim);
        }
    }
    for (size_t head = 0; head < l->group; head++) {
        const el_region region = {.row = l->tokens.row,
                                  .rows = l->tokens.count,
                                  .column = (l->kv_head * l->group + head) * dim,
                                  .columns = dim};
        el_activations_set(step->kernels, &step->inner, region,
                           (const float *)tile->rows + head * row_stride, l->group * row_stride);
    }
}

static size_t tokens_per_task(const el_backbone *b)
{
    return EL_QUERIES / (b->heads / b->kv_heads);
}

static size_t tasks_per_head(const el_step *step)
{
    size_t count = 0;
    for (size_t i = 0; i < step->chunk.piece_count; i++)
        count += el_div_up(step->cpu->pieces[i].count, tokens_per_task(step->cpu->shape));
    return count;
}

static void attend_task(void *context, size_t task, size_t worker)
{
    const el_step *step = context;
    const el_backbone *b = step->cpu->shape;
    const size_t per_head = tasks_per_head(step), per_task = tokens_per_task(b);

    /* The last tokens first: under a causal mask they take longest. */
    size_t skip = (per_head - 1 - task % per_head) * per_task;
    const el_piece *p = step->cpu->pieces;
    for (; skip >= p->count; p++)
        skip -= el_round_up(p->count, per_task);
    const el_layout *layout = step->chunk.layout;
    const lanes l = {.step = step,
                     .tokens = {.segment = p->segment,
                                .row = p->row + skip,
                                .count = el_min(per_task, p->count - skip),
                                .position = p->position + skip},
                     .last = layout->kv_owner == layout ? p->segment : p->segment->source,
                     .kv_head = task / per_head,
                     .group = b->heads / b->kv_heads,
                     .token_stride = el_padded(el_query_width(b)),
                     .head_stride = el_query_width(b) / b->heads};

    el_attention_tile *tile = &step->cpu->workers[worker].attention;
    load_queries(tile, &l);
    attend_to_keys(tile, &l);
    store_results(tile, &l);
}

static void attend(el_step *step)
{
    const el_cpu *cpu = step->cpu;
    el_pool_run(cpu->pool, cpu->shape->kv_heads * tasks_per_head(step), attend_task, step);
    el_step_add_residual(step);
}

void el_cpu_attention(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                      float *queries)
{
    el_step step = begin(cpu, pass, layout, layer);
    step.extra = queries;
    while (el_step_next(&step)) {
        if (!queries) {
            el_step_norm(&step, NULL);
            project_queries(&step, cpu->queries, 0);
        }
        attend(&step);
    }
}

void el_cpu_whole_attention(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer)
{
    if (layout->tree.rows > cpu->chunk_rows) {
        el_cpu_kv(cpu, pass, layout, layer);
        el_cpu_attention(cpu, pass, layout, layer, NULL);
        return;
    }
    el_step step = begin(cpu, pass, layout, layer);
    layout->kv_owner = layout;
    if (!el_step_next(&step))
        return;
    project_kv(&step);
    save_kept_kv(&step);
    project_queries(&step, cpu->queries, 0);
    attend(&step);
}
