#include "engine/backends/cpu/layout.h"

#include "engine/backends/cpu/tiles.h"
#include "engine/backends/embedding.h"

enum { GROUP_ROWS = 2048 }; /* whole prompts go on together until they have this many */

size_t el_row_on_path(const el_segment *segment, size_t position)
{
    while (position < segment->position)
        segment = segment->parent;
    return segment->row + position - segment->position;
}

static bool reserve_rows(el_layout *layout, const el_cpu *cpu, size_t slots, bool keys,
                         el_error *err)
{
    const el_backbone *b = cpu->shape;
    const size_t row_size = el_padded(b->width) * sizeof(float);
    const size_t key_size = b->kv_heads * el_kv_stride(cpu) * sizeof(float);
    if (el_pages_alloc(&layout->x, layout->all_rows * row_size) &&
        el_pages_alloc(&layout->kv, keys ? layout->all_rows * key_size : 0) &&
        el_pages_alloc(&layout->states, slots * el_state_size(b)))
        return true;
    return el_fail(err, ELIGO_ERR_MEMORY, "out of memory: %zu tokens need %zu MiB",
                   layout->all_rows, el_div_up(layout->all_rows * (row_size + key_size), 1 << 20));
}

static bool is_last_child(const el_pass *pass, size_t index)
{
    for (size_t later = index + 1; later < pass->count; later++)
        if (pass->spans[later].parent == pass->spans[index].parent)
            return false;
    return true;
}

static bool embed(const el_layout *layout, const el_cpu *cpu, const el_segment *s, el_error *err)
{
    for (size_t i = 0; i < s->count; i++)
        if (!el_embed(el_row(cpu, layout, s->row + i), cpu->shape, s->span, i, s->position + i,
                      err))
            return false;
    return true;
}

bool el_layout_of_pass(el_layout *layout, const el_cpu *cpu, const el_pass *pass, el_error *err)
{
    *layout = (el_layout){.segments = el_new(pass->count, sizeof(el_segment))};
    if (!layout->segments)
        return el_fail_memory(err);
    layout->count = pass->count;
    size_t slots = 1;
    for (size_t i = 0; i < pass->count; i++) {
        el_span *span = &pass->spans[i];
        el_segment *s = &layout->segments[i];
        *s = (el_segment){span, .count = span->count, .row = layout->rows, .from = span->from};
        layout->rows += s->from ? 0 : s->count;
        if (span->parent == EL_NO_PARENT)
            continue;
        s->parent = &layout->segments[span->parent];
        s->position = el_segment_end(s->parent);
        s->slot = s->parent->from ? 0 : s->parent->slot + !is_last_child(pass, i);
        slots = el_max(slots, s->slot + 1);
    }
    layout->all_rows = layout->rows;
    for (size_t i = 0; i < pass->count; i++) {
        el_segment *s = &layout->segments[i];
        if (s->from)
            s->row = layout->all_rows;
        if (s->from && cpu->shared_layers < cpu->shape->layer_count)
            layout->all_rows += s->count;
    }
    bool ok = reserve_rows(layout, cpu, slots, true, err);
    for (size_t i = 0; ok && i < pass->count; i++)
        ok = layout->segments[i].from || embed(layout, cpu, &layout->segments[i], err);
    return ok;
}

bool el_layout_select(el_layout *layout, const el_cpu *cpu, const el_layout *source, size_t *next,
                      el_selection selection, el_error *err)
{
    const bool whole = selection == EL_WHOLE_PROMPTS;
    *layout = (el_layout){.segments = el_new(source->count, sizeof(el_segment))};
    if (!layout->segments)
        return el_fail_memory(err);
    for (; *next < source->count; ++*next) {
        const el_segment *last = &source->segments[*next];
        if (!last->span->want)
            continue;
        if (whole && layout->rows >= GROUP_ROWS)
            break;
        const size_t end = el_segment_end(last), count = whole ? end : last->span->want;
        layout->segments[layout->count++] =
            (el_segment){last->span, .position = end - count, .count = count, .row = layout->rows,
                         .context = last};
        layout->rows += count;
    }
    layout->all_rows = layout->rows;
    if (!reserve_rows(layout, cpu, whole, whole, err))
        return false;
    for (const el_segment *s = layout->segments; s < layout->segments + layout->count; s++)
        for (size_t i = 0; i < s->count; i++)
            memcpy(el_row(cpu, layout, s->row + i),
                   el_row(cpu, source, el_row_on_path(s->context, s->position + i)),
                   cpu->shape->width * sizeof(float));
    return true;
}

void el_layout_drop_rows(el_layout *layout)
{
    el_pages_free(&layout->x);
    el_pages_free(&layout->kv);
    el_pages_free(&layout->states);
}

void el_layout_free(el_layout *layout)
{
    el_layout_drop_rows(layout);
    free(layout->segments);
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
    const el_layout *layout = chunk->layout;
    chunk->row += chunk->rows;
    const size_t left = layout->rows - chunk->row;
    if (!left || el_pass_stopped(chunk->cpu, chunk->pass))
        return false;

    chunk->rows = el_next_chunk_rows(chunk->cpu, left);
    chunk->piece_count = 0;
    for (const el_segment *s = layout->segments; s < layout->segments + layout->count; s++) {
        const size_t first = el_max(s->row, chunk->row);
        const size_t end = el_min(s->row + s->count, chunk->row + chunk->rows);
        if (first < end)
            chunk->cpu->pieces[chunk->piece_count++] =
                (el_piece){s, first - chunk->row, end - first, s->position + first - s->row};
    }
    return true;
}
