/* A pass through the backbone, a layer at a time. tree.h says which rows the prompts share. */
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/prefix.h"
#include "engine/backends/cpu/rope.h"
#include "engine/backends/cpu/solo.h"
#include "engine/backends/cpu/tiles.h"

/* out = norm(x), or x if the architecture has no such norm. */
static void apply_outer_norm(const el_cpu *cpu, float *out, el_part part, const float *x)
{
    if (el_has_part(&cpu->shape->layers.outer, part))
        el_norm_apply(cpu->kernels, out, &cpu->layers.outer->norm[part], x);
    else if (out != x)
        memcpy(out, x, cpu->shape->width * sizeof *x);
}

static void write_hidden(const el_cpu *cpu, const el_layout *wanted)
{
    const el_tree *tree = &wanted->tree;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        for (size_t i = 0; i < s->count; i++)
            apply_outer_norm(cpu, s->span->hidden + i * cpu->shape->width, EL_FINAL_NORM,
                             el_row(cpu, wanted, s->row + i));
}

typedef struct {
    const el_cpu *cpu;
    const el_layout *layout;
    const el_cpu_layer *layer;
} entry;

static void enter_rows(const void *context, el_region rows, el_worker *worker)
{
    const entry *e = context;
    const size_t width = e->cpu->shape->width;
    const el_segment *s = e->layout->tree.segments;
    (void)worker;
    for (size_t row = rows.row; row < rows.row + rows.rows; row++) {
        float *x = el_row(e->cpu, e->layout, row);
        while (row >= s->row + s->count)
            s++;
        el_norm_apply(e->cpu->kernels, x, &e->layer->norm[EL_ENTRY_NORM], x);
        e->cpu->kernels->add(x, x, e->layer->floats[EL_ENTRY_TYPES] + s->span->type * width, width);
    }
}

/* x = entry_norm(x) + the prompt's type, if the layer begins a head. Its prompts share no rows. */
static void enter_layer(const el_cpu *cpu, const el_layout *layout, size_t layer)
{
    const entry e = {.cpu = cpu, .layout = layout, .layer = &cpu->layers.at[layer]};
    if (el_has_part(e.layer->shape, EL_ENTRY_NORM))
        el_in_rows(cpu, layout->tree.rows, (el_work){enter_rows, &e});
}

/* All of a recurrent mixer, or attention's keys and values: what other tokens depend on. */
static void begin_layer(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer)
{
    const el_mixer mixer = cpu->shape->layers.at[layer].mixer;
    if (mixer == EL_DELTANET)
        el_cpu_deltanet(cpu, pass, layout, layer);
    else if (mixer == EL_SHORT_CONV)
        el_cpu_short_conv(cpu, pass, layout, layer);
    else
        el_cpu_kv(cpu, pass, layout, layer);
}

static void end_layer(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    if (cpu->shape->layers.at[layer].mixer == EL_ATTENTION)
        el_cpu_attention(cpu, pass, layout, layer, NULL);
    el_cpu_feed_forward(cpu, pass, layout, layer);
}

static void run_layer(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer)
{
    if (cpu->shape->layers.at[layer].mixer == EL_ATTENTION)
        el_cpu_whole_attention(cpu, pass, layout, layer);
    else
        begin_layer(cpu, pass, layout, layer);
    el_cpu_feed_forward(cpu, pass, layout, layer);
}

/* Ends the last layer, which `layout` has begun. From here on, a row that is not wanted affects
 * none that is. */
static bool finish(const el_cpu *cpu, el_pass *pass, const el_layout *layout, el_error *err)
{
    const size_t last = cpu->shape->layers.count - 1;
    el_layout wanted;
    const bool ok = el_layout_of_wanted_rows(&wanted, cpu, layout, err);
    if (ok) {
        end_layer(cpu, pass, &wanted, last);
        write_hidden(cpu, &wanted);
    }
    el_layout_free(&wanted);
    return ok;
}

static bool run_to_end(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer,
                       el_error *err)
{
    for (; layer + 1 < cpu->shape->layers.count; layer++) {
        enter_layer(cpu, layout, layer);
        run_layer(cpu, pass, layout, layer);
    }
    enter_layer(cpu, layout, layer);
    begin_layer(cpu, pass, layout, layer);
    return finish(cpu, pass, layout, err);
}

/* ---- Under EL_MASK_FULL ---- */

/* Brings in the rows of the restored prefixes, and saves those of the kept ones. */
static void exchange_rows(const el_cpu *cpu, el_layout *layout)
{
    const size_t width = cpu->shape->width, size = width * sizeof(float);
    el_tree *tree = &layout->tree;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++) {
        if (!s->from && !s->keep)
            continue;
        float *stored = el_cpu_prefix_part(cpu, s->from ? s->from : s->keep, cpu->shared_layers);
        for (size_t i = 0; i < el_segment_end(s); i++, stored += width) {
            float *row = el_row(cpu, layout, el_row_on_path(s, i));
            if (s->from)
                memcpy(row, stored, size);
            else
                memcpy(stored, row, size);
        }
    }
    tree->rows = tree->all_rows;
}

/* Gives each prompt its own rows in the first layer of attention, whose keys `shared` has. */
static bool run_apart(const el_cpu *cpu, el_pass *pass, el_layout *shared, el_error *err)
{
    const size_t fork = cpu->shared_layers;
    const size_t query_size = el_padded(el_query_width(cpu->shape)) * sizeof(float);
    const el_tree *tree = &shared->tree;
    el_pages queries = {0}; /* if memory is short, each prompt projects its own */
    if (el_tree_has_shared_rows(tree) && el_pages_alloc(&queries, tree->rows * query_size))
        el_cpu_queries(cpu, pass, shared, fork, queries.data);

    bool ok = true;
    for (size_t next = 0; ok && next < tree->count;) {
        el_layout prompts;
        ok = el_layout_of_prompts(&prompts, cpu, shared, &next, err);
        if (ok) {
            el_cpu_attention(cpu, pass, &prompts, fork, queries.data);
            if (next == tree->count) {
                el_layout_drop_rows(shared);
                el_pages_free(&queries);
            }
            el_cpu_feed_forward(cpu, pass, &prompts, fork);
            ok = run_to_end(cpu, pass, &prompts, fork + 1, err);
        }
        el_layout_free(&prompts);
    }
    el_pages_free(&queries);
    return ok;
}

/* ---- A pass ---- */

static bool run_tree(const el_cpu *cpu, el_pass *pass, el_layout *layout, el_error *err)
{
    const size_t fork = cpu->shared_layers, layers = cpu->shape->layers.count;
    for (size_t row = 0; row < layout->tree.rows; row++)
        apply_outer_norm(cpu, el_row(cpu, layout, row), EL_EMBEDDING_NORM,
                         el_row(cpu, layout, row));
    if (fork == layers || el_tree_has_only_whole_prompts(&layout->tree))
        return run_to_end(cpu, pass, layout, 0, err);
    for (size_t layer = 0; layer < fork; layer++)
        run_layer(cpu, pass, layout, layer);
    exchange_rows(cpu, layout);
    el_cpu_kv(cpu, pass, layout, fork);
    return fork + 1 == layers ? finish(cpu, pass, layout, err) : run_apart(cpu, pass, layout, err);
}

bool el_cpu_run(el_backend *backend, el_pass *pass, el_error *err)
{
    el_cpu *cpu = (el_cpu *)backend;
    el_layout layout;
    if (el_suits_solo(cpu, pass))
        return el_run_solo(cpu, pass, err);
    bool ok = el_layout_of_pass(&layout, cpu, pass, err) &&
              el_rope_reserve(cpu, el_tree_longest(&layout.tree), err);
    if (ok) {
        el_tree_reserve_prefixes(&layout.tree, backend, el_cpu_prefix_new);
        ok = run_tree(cpu, pass, &layout, err);
    }
    const bool stopped = el_pass_stopped(cpu, pass); /* also collects the multiply-adds */
    if (ok && stopped)
        ok = el_fail_stopped(err);
    el_tree_hand_over_prefixes(&layout.tree, ok);
    el_layout_free(&layout);
    return ok;
}
