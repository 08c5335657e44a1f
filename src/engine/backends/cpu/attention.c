/* Softmax attention. With u = norm(x), for each head and token:
 *
 *     q = rotate(norm(q . u));   k = rotate(norm(k . u));   v = v . u
 *     x += out . (sum of softmax(q k / sqrt(dim)) * v) * sigmoid(gate . u)
 *
 * A task takes a few tokens' queries of one key head through their keys, a block at a time. */
#include <math.h>

#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/prefix.h"
#include "engine/backends/cpu/rope.h"
#include "engine/backends/cpu/steps.h"

static el_step begin(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    return el_step_begin(cpu, pass, layout, layer, EL_MIXER_NORM, EL_ATTN_Q, EL_ATTN_OUT);
}

static void place_head(const el_step *step, float *head, el_part norm, const el_piece *piece,
                       size_t token)
{
    const el_backbone *b = step->cpu->shape;
    if (b->qk_norm)
        step->kernels->rms_norm(head, head, step->floats[norm], b->head_dim, b->epsilon);
    el_apply_rope(step->cpu, head, piece->segment->span->grids, piece->position + token);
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
    const size_t first = head * layout->all_rows + step->chunk.row;
    tile.column = head * dim;
    el_step_project(step, is_value ? EL_ATTN_V : EL_ATTN_K, tile, worker->tile[0], dim, worker);
    for (const el_piece *p = cpu->pieces; p < cpu->pieces + step->chunk.piece_count; p++) {
        const size_t end = el_min(p->row + p->count, tile.row + tile.rows);
        for (size_t r = el_max(p->row, tile.row); r < end; r++) {
            float *projected = worker->tile[0] + (r - tile.row) * dim;
            if (!is_value)
                place_head(step, projected, EL_ATTN_K_NORM, p, r - p->row);
            cpu->attention->store((float *)layout->kv.data + (first + r) * el_kv_stride(cpu),
                                  projected, dim, is_value);
        }
    }
}

static void keep_task(void *context, size_t task, size_t worker)
{
    const el_step *step = context;
    const el_backbone *b = step->cpu->shape;
    const el_segment *last = &step->chunk.layout->segments[task / b->kv_heads];
    const size_t head = task % b->kv_heads, stride = el_kv_stride(step->cpu);
    (void)worker;
    if (!last->keep)
        return;
    float *out = el_cpu_prefix_part(step->cpu, last->keep, step->layer);
    for (const el_segment *s = last; s; s = s->parent)
        memcpy(out + (head * el_segment_end(last) + s->position) * stride,
               s->kv + head * s->head_stride, s->count * stride * sizeof(float));
}

void el_cpu_kv(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer)
{
    const el_backbone *b = cpu->shape;
    const bool shared = layer < cpu->shared_layers;
    bool keep = false;
    for (el_segment *s = layout->segments; s < layout->segments + layout->count; s++) {
        const bool restored = shared && s->from;
        s->context = s;
        s->head_stride = (restored ? s->count : layout->all_rows) * el_kv_stride(cpu);
        s->kv = restored ? el_cpu_prefix_part(cpu, s->from, layer)
                         : (float *)layout->kv.data + s->row * el_kv_stride(cpu);
        keep |= shared && s->keep;
    }
    el_step step = begin(cpu, pass, layout, layer);
    while (el_next_chunk(&step.chunk)) {
        el_step_norm(&step, NULL);
        el_step_tiles(&step, 2 * b->kv_heads * b->head_dim, b->head_dim, kv_tile);
    }
    if (keep)
        el_pool_run(cpu->pool, layout->count * b->kv_heads, keep_task, &step);
}

/* ---- Queries ---- */

/* step->extra is where the chunk's first row goes. */
static void query_tile(const el_step *step, el_region tile, el_worker *worker)
{
    const size_t stride = el_padded(el_query_width(step->cpu->shape));
    el_step_project(step, EL_ATTN_Q, tile, (float *)step->extra + tile.row * stride + tile.column,
                    stride, worker);
}

static void project_queries(el_step step, float *out)
{
    step.extra = out;
    el_step_norm(&step, NULL);
    el_step_tiles(&step, el_query_width(step.cpu->shape), 0, query_tile);
}

void el_cpu_queries(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                    float *queries)
{
    el_step step = begin(cpu, pass, layout, layer);
    while (el_next_chunk(&step.chunk))
        project_queries(step, queries + step.chunk.row * el_padded(el_query_width(cpu->shape)));
}

/* ---- Attending ---- */

/* Some tokens of one piece, and the query heads of one key head: a lane for each pair. */
typedef struct {
    const el_step *step; /* its extra is the `queries` of el_cpu_attention() */
    el_piece tokens;
    size_t key_head, group;
} lanes;

static size_t head_of(const lanes *l, size_t lane)
{
    return l->key_head * l->group + lane % l->group;
}

/* A lane's query, which its gate follows. */
static const float *query_of(const lanes *l, size_t lane)
{
    const el_cpu *cpu = l->step->cpu;
    const size_t token = lane / l->group, width = el_query_width(cpu->shape);
    const float *shared = l->step->extra;
    const size_t row = shared
                           ? el_row_on_path(l->tokens.segment->context, l->tokens.position + token)
                           : l->tokens.row + token;
    return (shared ? shared : cpu->queries) + row * el_padded(width) +
           head_of(l, lane) * (width / cpu->shape->heads);
}

/* How many leading keys a token sees. */
static size_t visible_to(const lanes *l, size_t token)
{
    return l->step->cpu->mask == EL_MASK_CAUSAL ? l->tokens.position + token + 1
                                                : el_segment_end(l->tokens.segment->context);
}

static void load_queries(el_attention_tile *tile, const lanes *l)
{
    const size_t dim = l->step->cpu->shape->head_dim, used = l->tokens.count * l->group;
    const float scale = 1 / sqrtf((float)dim);
    for (size_t lane = 0; lane < EL_QUERIES; lane++) {
        float query[EL_MAX_HEAD_DIM];
        if (lane < used) {
            memcpy(query, query_of(l, lane), dim * sizeof(float));
            place_head(l->step, query, EL_ATTN_Q_NORM, &l->tokens, lane / l->group);
        }
        el_set_query(tile, lane, query, dim, scale,
                     lane < used ? visible_to(l, lane / l->group) : 0);
    }
}

static void attend_to_keys(el_attention_tile *tile, const lanes *l)
{
    const el_backbone *b = l->step->cpu->shape;
    const size_t visible = visible_to(l, l->tokens.count - 1), stride = el_kv_stride(l->step->cpu);
    el_key_block block = {.dim = b->head_dim};
    for (; block.first < visible; block.first += EL_KEY_BLOCK) {
        const el_segment *s = l->tokens.segment->context;
        block.count = el_min(EL_KEY_BLOCK, visible - block.first);
        for (size_t i = block.count; i--;) {
            while (block.first + i < s->position)
                s = s->parent;
            block.rows[i] =
                s->kv + l->key_head * s->head_stride + (block.first + i - s->position) * stride;
        }
        l->step->cpu->attention->attend(tile, &block);
    }
}

static void store_results(const el_attention_tile *tile, const lanes *l)
{
    const el_step *step = l->step;
    const size_t dim = step->cpu->shape->head_dim;
    for (size_t lane = 0; lane < l->tokens.count * l->group; lane++) {
        const float share = 1 / tile->sum[lane];
        float out[EL_MAX_HEAD_DIM];
        for (size_t i = 0; i < dim / EL_GROUP * EL_GROUP; i++) /* spelled so that it vectorises */
            out[i] = tile->out[lane][i] * share;
        if (step->cpu->shape->gated_attention)
            step->kernels->sigmoid_gate(out, out, query_of(l, lane) + dim, dim);
        el_activations_set(step->kernels, &step->inner, l->tokens.row + lane / l->group,
                           head_of(l, lane) * dim, out, dim);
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
    const size_t per_head = tasks_per_head(step), most = tokens_per_task(b);

    /* The last tokens first: under a causal mask they take longest. */
    size_t skip = (per_head - 1 - task % per_head) * most;
    const el_piece *p = step->cpu->pieces;
    for (; skip >= p->count; p++)
        skip -= el_round_up(p->count, most);
    const el_piece tokens = {p->segment, p->row + skip, el_min(most, p->count - skip),
                             p->position + skip};
    const lanes l = {step, tokens, task / per_head, b->heads / b->kv_heads};

    el_attention_tile *tile = &step->cpu->workers[worker].attention;
    load_queries(tile, &l);
    attend_to_keys(tile, &l);
    store_results(tile, &l);
}

void el_cpu_attention(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                      float *queries)
{
    el_step step = begin(cpu, pass, layout, layer);
    step.extra = queries;
    while (el_next_chunk(&step.chunk)) {
        if (!queries)
            project_queries(step, cpu->queries);
        el_pool_run(cpu->pool, cpu->shape->kv_heads * tasks_per_head(&step), attend_task, &step);
        el_step_add_to_x(&step);
    }
}
