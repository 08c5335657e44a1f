#include "engine/backends/ggml/layout.h"

enum { AXES = 4, GROUP_ROWS = 4096 }; /* whole prompts go on together until they have this many */

static void send(gg_tensor *tensor, const void *values)
{
    if (tensor)
        ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
}

/* The host's copies of a layout's small tensors. */
typedef struct {
    int32_t *positions, *sources, *types, *wanted;
    float *last_key, *own_key, *counting;
} indices;

static void fill_indices(indices out, const el_tree *tree, const gg_model *m)
{
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++) {
        const el_grids grids = m->shape->mrope ? s->span->grids : (el_grids){0};
        for (size_t i = 0; !s->from && i < s->count; i++) {
            const size_t row = s->row + i, position = s->position + i;
            const el_position at = el_position_of(grids, position);
            for (size_t axis = 0; axis < EL_COUNT(at.axes); axis++)
                out.positions[axis * tree->rows + row] = (int32_t)at.axes[axis];
            out.last_key[row] = (float)el_visible_keys(m->mask, 0, s, position).end;
            out.own_key[row] = (float)(position + 1);
            out.types[row] = (int32_t)s->span->type;
            out.sources[row] = s->source ? (int32_t)el_row_on_path(s->source, position) : 0;
        }
        for (size_t i = s->span->want; i; i--)
            *out.wanted++ = (int32_t)el_row_on_path(s, el_segment_end(s) - i);
    }
}

static bool send_indices(const gg_layout *l, const gg_model *m, size_t wanted, el_error *err)
{
    const size_t rows = l->tree.rows, keys = (size_t)l->visible.counting->ne[0];
    int32_t *integers = el_new((AXES + 2) * rows + wanted, sizeof *integers);
    float *floats = el_new(2 * rows + keys, sizeof *floats);
    const bool ok = (integers && floats) || el_fail_memory(err);
    if (ok) {
        const indices host = {.positions = integers,
                              .sources = integers + AXES * rows,
                              .types = integers + (AXES + 1) * rows,
                              .wanted = integers + (AXES + 2) * rows,
                              .last_key = floats,
                              .own_key = floats + rows,
                              .counting = floats + 2 * rows};
        fill_indices(host, &l->tree, m);
        for (size_t i = 0; i < keys; i++)
            host.counting[i] = (float)(i + 1);
        send(l->positions, host.positions);
        send(l->sources, host.sources);
        send(l->types, host.types);
        send(l->wanted, host.wanted);
        send(l->visible.last_key, host.last_key);
        send(l->visible.own_key, host.own_key);
        send(l->visible.counting, host.counting);
    }
    free(integers);
    free(floats);
    return ok;
}

static bool make_tensors(gg_layout *l, gg_model *m, el_error *err)
{
    const el_tree *tree = &l->tree;
    const int64_t rows = (int64_t)tree->rows, width = (int64_t)m->shape->width;
    const size_t keys = el_round_up(el_tree_longest(tree), GG_KEY_BLOCK);
    size_t wanted = 0;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        wanted += s->span->want;
    l->carried = el_new(tree->count, sizeof *l->carried);
    if (!l->carried)
        return el_fail_memory(err);
    if (!gg_block_begin(&l->block, 9, err))
        return false;
    struct ggml_context *c = l->block.context;
    l->x = ggml_new_tensor_2d(c, GGML_TYPE_F32, width, rows);
    l->positions = ggml_new_tensor_1d(c, GGML_TYPE_I32, (m->shape->mrope ? AXES : 1) * rows);
    l->visible.last_key = ggml_new_tensor_2d(c, GGML_TYPE_F32, 1, rows);
    l->visible.own_key = ggml_new_tensor_2d(c, GGML_TYPE_F32, 1, rows);
    l->visible.counting = ggml_new_tensor_1d(c, GGML_TYPE_F32, (int64_t)keys);
    if (tree->segments->source)
        l->sources = ggml_new_tensor_1d(c, GGML_TYPE_I32, rows);
    if (m->shape->head_layers)
        l->types = ggml_new_tensor_1d(c, GGML_TYPE_I32, rows);
    if (wanted) {
        l->wanted = ggml_new_tensor_1d(c, GGML_TYPE_I32, (int64_t)wanted);
        l->hidden = ggml_new_tensor_2d(c, GGML_TYPE_F32, width, (int64_t)wanted);
    }
    return gg_block_borrow(&l->block, m, err) && send_indices(l, m, wanted, err);
}

static bool embed(const gg_layout *l, const el_backbone *b, el_error *err)
{
    float *x = malloc(ggml_nbytes(l->x));
    const bool ok = (x || el_fail_memory(err)) && el_tree_embed(x, b->width, &l->tree, b, err);
    if (ok)
        send(l->x, x);
    free(x);
    return ok;
}

bool gg_layout_of_pass(gg_layout *l, gg_model *m, const el_pass *pass, el_error *err)
{
    *l = (gg_layout){0};
    return el_tree_of_pass(&l->tree, pass, err) && make_tensors(l, m, err) &&
           embed(l, m->shape, err);
}

bool gg_layout_of_prompts(gg_layout *l, gg_model *m, const gg_layout *shared, size_t *next,
                          el_error *err)
{
    *l = (gg_layout){0};
    return el_tree_of_prompts(&l->tree, &shared->tree, next, GROUP_ROWS, err) &&
           (!l->tree.count || make_tensors(l, m, err));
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

void gg_layout_free(gg_layout *l, gg_model *m)
{
    gg_block_return(&l->block, m);
    free(l->carried);
    el_tree_free(&l->tree);
}
