#include "engine/backends/ggml/layout.h"

#include "engine/backends/embedding.h"

enum { AXES = 4, GROUP_ROWS = 4096 }; /* whole prompts go on together until they have this many */

static size_t end_of(const gg_segment *s)
{
    return s->position + s->count;
}

static int32_t row_on_path(const gg_segment *s, size_t position)
{
    while (position < s->position)
        s = s->parent;
    return (int32_t)(s->row + position - s->position);
}

static void send(gg_tensor *tensor, const void *values)
{
    if (tensor)
        ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
}

static bool send_indices(const gg_layout *l, const gg_model *m, el_error *err)
{
    const size_t wanted = l->wanted ? (size_t)l->wanted->ne[0] : 0,
                 keys = (size_t)l->counting->ne[0];
    int32_t *positions = el_new((AXES + 1) * l->rows + wanted, sizeof *positions);
    float *visible = el_new(l->rows + keys, sizeof *visible);
    const bool ok = (positions && visible) || el_fail_memory(err);
    if (ok) {
        int32_t *sources = positions + AXES * l->rows, *picks = sources + l->rows;
        for (const gg_segment *s = l->segments; s < l->segments + l->count; s++) {
            const el_grids grids = m->shape->mrope ? s->span->grids : (el_grids){0};
            for (size_t i = 0; !s->from && i < s->count; i++) {
                const el_position at = el_position_of(grids, s->position + i);
                for (size_t axis = 0; axis < EL_COUNT(at.axes); axis++)
                    positions[axis * l->rows + s->row + i] = (int32_t)at.axes[axis];
                visible[s->row + i] =
                    (float)(m->mask == EL_MASK_CAUSAL ? s->position + i + 1 : end_of(s));
                sources[s->row + i] = s->source ? row_on_path(s->source, i) : 0;
            }
            for (size_t i = s->span->want; i; i--)
                *picks++ = row_on_path(s, end_of(s) - i);
        }
        for (size_t i = 0; i < keys; i++)
            visible[l->rows + i] = (float)(i + 1);
        send(l->positions, positions);
        send(l->sources, sources);
        send(l->wanted, sources + l->rows);
        send(l->visible, visible);
        send(l->counting, visible + l->rows);
    }
    free(positions);
    free(visible);
    return ok;
}

static bool make_tensors(gg_layout *l, gg_model *m, el_error *err)
{
    const int64_t rows = (int64_t)l->rows, width = (int64_t)m->shape->width;
    size_t longest = 0, wanted = 0;
    for (const gg_segment *s = l->segments; s < l->segments + l->count; s++) {
        longest = el_max(longest, end_of(s));
        wanted += s->span->want;
    }
    if (!gg_block_begin(&l->block, 8, err))
        return false;
    struct ggml_context *c = l->block.context;
    l->x = ggml_new_tensor_2d(c, GGML_TYPE_F32, width, rows);
    l->positions = ggml_new_tensor_1d(c, GGML_TYPE_I32, (m->shape->mrope ? AXES : 1) * rows);
    l->visible = ggml_new_tensor_2d(c, GGML_TYPE_F32, 1, rows);
    l->counting = ggml_new_tensor_1d(c, GGML_TYPE_F32, (int64_t)el_round_up(longest, GG_KEY_BLOCK));
    if (l->segments->source)
        l->sources = ggml_new_tensor_1d(c, GGML_TYPE_I32, rows);
    if (wanted) {
        l->wanted = ggml_new_tensor_1d(c, GGML_TYPE_I32, (int64_t)wanted);
        l->hidden = ggml_new_tensor_2d(c, GGML_TYPE_F32, width, (int64_t)wanted);
    }
    return gg_block_borrow(&l->block, m, err) && send_indices(l, m, err);
}

static bool embed(const gg_layout *l, const el_backbone *b, el_error *err)
{
    float *x = malloc(ggml_nbytes(l->x));
    bool ok = x || el_fail_memory(err);
    for (const gg_segment *s = l->segments; s < l->segments + l->count; s++)
        for (size_t i = 0; ok && !s->from && i < s->count; i++)
            ok = el_embed(x + (s->row + i) * b->width, b, s->span, i, s->position + i, err);
    if (ok)
        send(l->x, x);
    free(x);
    return ok;
}

bool gg_layout_of_pass(gg_layout *l, gg_model *m, const el_pass *pass, el_error *err)
{
    *l = (gg_layout){el_new(pass->count, sizeof(gg_segment))};
    if (!l->segments)
        return el_fail_memory(err);
    for (el_span *span = pass->spans; span < pass->spans + pass->count; span++) {
        const gg_segment *parent = span->parent == EL_NO_PARENT ? NULL : &l->segments[span->parent];
        l->segments[l->count++] = (gg_segment){span,        parent,  parent ? end_of(parent) : 0,
                                               span->count, l->rows, (const gg_prefix *)span->from};
        l->rows += span->from ? 0 : span->count;
    }
    return make_tensors(l, m, err) && embed(l, m->shape, err);
}

bool gg_layout_of_prompts(gg_layout *l, gg_model *m, const gg_layout *tree, size_t *next,
                          el_error *err)
{
    *l = (gg_layout){el_new(tree->count, sizeof(gg_segment))};
    if (!l->segments)
        return el_fail_memory(err);
    for (; *next < tree->count && l->rows < GROUP_ROWS; ++*next) {
        const gg_segment *last = &tree->segments[*next];
        if (!last->span->want)
            continue;
        l->segments[l->count++] =
            (gg_segment){last->span, .count = end_of(last), .row = l->rows, .source = last};
        l->rows += end_of(last);
    }
    return !l->count || make_tensors(l, m, err);
}

void gg_read_hidden(const gg_layout *l)
{
    size_t at = 0;
    for (const gg_segment *s = l->segments; s < l->segments + l->count; s++) {
        const size_t size = s->span->want * l->x->nb[1];
        if (size)
            ggml_backend_tensor_get(l->hidden, s->span->hidden, at, size);
        at += size;
    }
}

void gg_layout_free(gg_layout *l, gg_model *m)
{
    gg_block_return(&l->block, m);
    free(l->segments);
}
