/* A pass through the backbone, a layer at a time.
 *
 * Tokens that prompts have in common are one row for as long as they cannot see where the prompts
 * differ. Under EL_MASK_FULL that ends in the first layer of attention; under the other masks it
 * never does. */
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/prefix.h"
#include "engine/backends/cpu/rope.h"

static void write_hidden(const el_cpu *cpu, const el_layout *layout)
{
    const el_backbone *b = cpu->shape;
    for (const el_segment *s = layout->segments; s < layout->segments + layout->count; s++) {
        const size_t want = s->span->want, first = s->row + s->count - want;
        for (size_t i = 0; i < want; i++)
            cpu->kernels->rms_norm(s->span->hidden + i * b->width, el_row(cpu, layout, first + i),
                                   cpu->final_norm, b->width, b->epsilon);
    }
}

/* All of a mixer that carries a state, or the keys of one that attends. */
static void begin_layer(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer)
{
    if (cpu->shape->mixers[layer] == EL_DELTANET)
        el_cpu_deltanet(cpu, pass, layout, layer);
    else if (cpu->shape->mixers[layer] == EL_SHORT_CONV)
        el_cpu_short_conv(cpu, pass, layout, layer);
    else
        el_cpu_kv(cpu, pass, layout, layer);
}

static void end_layer(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer)
{
    if (cpu->shape->mixers[layer] == EL_ATTENTION)
        el_cpu_attention(cpu, pass, layout, layer, NULL);
    el_cpu_feed_forward(cpu, pass, layout, layer);
}

static void run_layer(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer)
{
    begin_layer(cpu, pass, layout, layer);
    end_layer(cpu, pass, layout, layer);
}

/* Ends the last layer, which `layout` has begun. From here on, a row that is not wanted affects
 * none that is. */
static bool finish(const el_cpu *cpu, el_pass *pass, const el_layout *layout, el_error *err)
{
    const size_t last = cpu->shape->layer_count - 1;
    size_t next = 0;
    el_layout wanted;
    const bool ok = el_layout_select(&wanted, cpu, layout, &next, EL_WANTED_ROWS, err);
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
    for (; layer + 1 < cpu->shape->layer_count; layer++)
        run_layer(cpu, pass, layout, layer);
    begin_layer(cpu, pass, layout, layer);
    return finish(cpu, pass, layout, err);
}

/* ---- Under EL_MASK_FULL ---- */

/* Brings in the rows of the restored prefixes, and saves those of the kept ones. */
static void exchange_rows(const el_cpu *cpu, el_layout *tree)
{
    const size_t width = cpu->shape->width, size = width * sizeof(float);
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++) {
        if (!s->from && !s->keep)
            continue;
        float *stored = el_cpu_prefix_part(cpu, s->from ? s->from : s->keep, cpu->shared_layers);
        for (size_t i = 0; i < el_segment_end(s); i++, stored += width) {
            float *row = el_row(cpu, tree, el_row_on_path(s, i));
            memcpy(s->from ? row : stored, s->from ? stored : row, size);
        }
    }
    tree->rows = tree->all_rows;
}

static bool has_shared_rows(const el_layout *tree)
{
    size_t rows = 0;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        rows += s->span->want ? el_segment_end(s) : 0;
    return rows > tree->rows;
}

/* Takes the prompts apart in the first layer of attention, whose keys the tree has. */
static bool run_apart(const el_cpu *cpu, el_pass *pass, el_layout *tree, el_error *err)
{
    const size_t fork = cpu->shared_layers;
    const size_t query_size = el_padded(el_query_width(cpu->shape)) * sizeof(float);
    el_pages queries = {0}; /* if memory is short, each prompt projects its own */
    if (has_shared_rows(tree) && el_pages_alloc(&queries, tree->rows * query_size))
        el_cpu_queries(cpu, pass, tree, fork, queries.data);

    bool ok = true;
    for (size_t next = 0; ok && next < tree->count;) {
        el_layout prompts;
        ok = el_layout_select(&prompts, cpu, tree, &next, EL_WHOLE_PROMPTS, err);
        if (ok) {
            el_cpu_attention(cpu, pass, &prompts, fork, queries.data);
            if (next == tree->count) {
                el_layout_drop_rows(tree);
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

static bool run_tree(const el_cpu *cpu, el_pass *pass, el_layout *tree, el_error *err)
{
    const size_t fork = cpu->shared_layers, layers = cpu->shape->layer_count;
    if (fork == layers)
        return run_to_end(cpu, pass, tree, 0, err);
    for (size_t layer = 0; layer < fork; layer++)
        run_layer(cpu, pass, tree, layer);
    exchange_rows(cpu, tree);
    el_cpu_kv(cpu, pass, tree, fork);
    return fork + 1 == layers ? finish(cpu, pass, tree, err) : run_apart(cpu, pass, tree, err);
}

/* ---- A pass ---- */

static bool prepare(el_cpu *cpu, el_layout *tree, el_error *err)
{
    size_t longest = 0;
    for (el_segment *s = tree->segments; s < tree->segments + tree->count; s++) {
        longest = el_max(longest, el_segment_end(s));
        if (s->span->keep) /* if memory is short, the pass goes on without */
            s->keep = el_cpu_prefix_new(cpu, el_segment_end(s));
    }
    return el_rope_reserve(cpu, longest, err);
}

bool el_cpu_run(el_backend *backend, el_pass *pass, el_error *err)
{
    el_cpu *cpu = (el_cpu *)backend;
    el_layout tree;
    bool ok = el_layout_of_pass(&tree, cpu, pass, err) && prepare(cpu, &tree, err) &&
              run_tree(cpu, pass, &tree, err);
    if (el_pass_stopped(cpu, pass) && ok)
        ok = el_fail_stopped(err);
    for (size_t i = 0; i < tree.count; i++) {
        el_prefix_state *kept = tree.segments[i].keep;
        if (kept && !ok)
            kept->free(kept);
        pass->spans[i].kept = ok ? kept : NULL;
    }
    el_layout_free(&tree);
    return ok;
}
