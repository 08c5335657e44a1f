#include "engine/backends/cpu/layout.h"

#include "engine/backends/cpu/tiles.h"

enum { GROUP_ROWS = 2048 }; /* whole prompts go on together until they have this many */

/* Not zeroed, if it is a spare block. */
static bool take_pages(const el_layout *layout, el_pages *pages, size_t size)
{
    enum { SPARE_UNIT = 1 << 20 }; /* so that a block suits most later passes */
    if (!layout->spare)
        return el_pages_alloc(pages, size);
    el_pages *blocks = layout->spare->blocks, *best = NULL;
    for (size_t i = 0; i < EL_COUNT(layout->spare->blocks); i++)
        if (blocks[i].data && blocks[i].size >= size && (!best || blocks[i].size < best->size))
            best = &blocks[i];
    if (!best)
        return el_pages_alloc(pages, el_round_up(size, SPARE_UNIT));
    *pages = *best;
    *best = (el_pages){0};
    return true;
}

/* The largest blocks stay. */
static void give_back_pages(const el_layout *layout, el_pages *pages)
{
    for (size_t i = 0; layout->spare && i < EL_COUNT(layout->spare->blocks); i++) {
        const el_pages kept = layout->spare->blocks[i];
        if (kept.size < pages->size) {
            layout->spare->blocks[i] = *pages;
            *pages = kept;
        }
    }
    el_pages_free(pages);
}

static bool is_last_child(const el_tree *tree, const el_segment *s)
{
    for (const el_segment *later = s + 1; later < tree->segments + tree->count; later++)
        if (later->parent == s->parent)
            return false;
    return true;
}

static bool reserve_states(el_layout *layout, const el_cpu *cpu)
{
    const el_tree *tree = &layout->tree;
    size_t count = 1;
    layout->slots = el_new(tree->count, sizeof *layout->slots);
    for (size_t i = 0; layout->slots && i < tree->count; i++) {
        const el_segment *s = &tree->segments[i];
        if (!s->parent || s->parent->from)
            continue;
        layout->slots[i] = layout->slots[s->parent - tree->segments] + !is_last_child(tree, s);
        count = el_max(count, layout->slots[i] + 1);
    }
    return layout->slots && take_pages(layout, &layout->states, count * el_state_size(cpu));
}

/* A layout that only ends a layer, and begins none, needs no keys or states. */
static bool reserve(el_layout *layout, const el_cpu *cpu, size_t rows, bool begins_layers,
                    el_error *err)
{
    const el_backbone *b = cpu->shape;
    const size_t row_size = el_padded(b->width) * sizeof(float);
    const size_t kv_size = b->kv_heads * el_kv_stride(cpu) * sizeof(float);
    layout->stored_rows = rows;
    layout->spare = cpu->spare;
    if (take_pages(layout, &layout->x, rows * row_size) &&
        (!begins_layers ||
         (take_pages(layout, &layout->kv, rows * kv_size) && reserve_states(layout, cpu))))
        return true;
    return el_fail(err, ELIGO_ERR_MEMORY, "out of memory: %zu tokens need %zu MiB", rows,
                   el_div_up(rows * (row_size + kv_size), 1 << 20));
}

bool el_layout_of_pass(el_layout *layout, const el_cpu *cpu, const el_pass *pass, el_error *err)
{
    const el_tree *tree = &layout->tree;
    /* A restored prefix has rows only if some layers are not shared. */
    const bool all_shared = cpu->shared_layers == cpu->shape->layers.count;
    *layout = (el_layout){0};
    return el_tree_of_pass(&layout->tree, pass, err) &&
           reserve(layout, cpu, all_shared ? tree->rows : tree->all_rows, true, err) &&
           el_tree_embed(layout->x.data, el_padded(cpu->shape->width), tree, cpu->shape, err);
}

static bool copy_rows(el_layout *layout, const el_cpu *cpu, const el_layout *source,
                      bool begins_layers, el_error *err)
{
    const el_tree *tree = &layout->tree;
    if (!reserve(layout, cpu, tree->rows, begins_layers, err))
        return false;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        for (size_t i = 0; i < s->count; i++)
            memcpy(el_row(cpu, layout, s->row + i),
                   el_row(cpu, source, el_row_on_path(s->source, s->position + i)),
                   cpu->shape->width * sizeof(float));
    return true;
}

bool el_layout_of_wanted_rows(el_layout *layout, const el_cpu *cpu, const el_layout *source,
                              el_error *err)
{
    *layout = (el_layout){.kv_owner = source};
    return el_tree_of_wanted_rows(&layout->tree, &source->tree, err) &&
           copy_rows(layout, cpu, source, false, err);
}

bool el_layout_of_prompts(el_layout *layout, const el_cpu *cpu, const el_layout *source,
                          size_t *next, el_error *err)
{
    *layout = (el_layout){.kv_owner = source};
    return el_tree_of_prompts(&layout->tree, &source->tree, next, GROUP_ROWS, err) &&
           copy_rows(layout, cpu, source, true, err);
}

void el_layout_drop_rows(el_layout *layout)
{
    give_back_pages(layout, &layout->x);
    give_back_pages(layout, &layout->kv);
    give_back_pages(layout, &layout->states);
}

void el_layout_free(el_layout *layout)
{
    el_layout_drop_rows(layout);
    el_tree_free(&layout->tree);
    free(layout->slots);
    *layout = (el_layout){0};
}

bool el_pass_stopped(const el_cpu *cpu, el_pass *pass)
{
    for (el_worker *w = cpu->workers; w < cpu->workers + el_pool_size(cpu->pool); w++) {
        pass->multiply_adds += w->multiply_adds;
        w->multiply_adds = 0;
    }
    return el_stopped(pass->stop);
}

bool el_next_chunk(el_chunk *chunk)
{
    const el_tree *tree = &chunk->layout->tree;
    chunk->row += chunk->rows;
    const size_t left = tree->rows - chunk->row;
    if (!left || el_pass_stopped(chunk->cpu, chunk->pass))
        return false;

    chunk->rows = el_next_chunk_rows(chunk->cpu, left);
    chunk->piece_count = 0;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++) {
        const size_t first = el_max(s->row, chunk->row);
        const size_t end = el_min(s->row + s->count, chunk->row + chunk->rows);
        if (first < end)
            chunk->cpu->pieces[chunk->piece_count++] =
                (el_piece){.segment = s,
                           .row = first - chunk->row,
                           .count = end - first,
                           .position = s->position + first - s->row};
    }
    return true;
}
