/* A pass through the backbone. tree.h says which rows the prompts share. */
#include "base/utf8.h"
#include "engine/backends/ggml/layout.h"

typedef struct {
    gg_work w;
    const el_pass *pass;
    gg_layout layout, prompts; /* the pass's, and those of its prompts that go on apart now */
    bool succeeded;
} run;

static const gg_weights *outer_of(const gg_model *m)
{
    return &m->layers[m->shape->layers.count];
}

static gg_graph_size size_for(const gg_model *m, const el_tree *tree)
{
    return gg_size_graphs(m, &m->shape->layers, m->shape->width, tree->count, tree->rows,
                          el_tree_longest(tree));
}

static gg_tensor *computed_rows(gg_work *w, const gg_layout *l)
{
    return gg_slice(w, l->x, 1, 0, l->tree.rows);
}

/* Takes a layout's rows through the layers before `end`, from the first or from the fork on. It
 * leaves the last graph open, with its result in *x. */
static bool run_layers(gg_work *w, const gg_layout *l, size_t end, gg_tensor **x)
{
    const gg_graph_size size = size_for(w->m, &l->tree);
    const size_t first = l->shared ? w->m->shared_layers : 0;
    if (!gg_begin(w, size))
        return false;
    *x = l->shared ? ggml_get_rows(w->c, l->shared->x, l->sources)
                   : gg_norm(w, outer_of(w->m), EL_EMBEDDING_NORM, computed_rows(w, l));
    for (size_t layer = first; layer < end; layer++) {
        if (layer > first && (layer - first) % size.layers == 0) {
            gg_store(w, *x, computed_rows(w, l));
            if (!gg_submit(w) || !gg_begin(w, size))
                return false;
            *x = computed_rows(w, l);
        }
        *x = gg_layer(w, l, layer, *x);
    }
    return true;
}

static bool run_to_end(gg_work *w, const gg_layout *l)
{
    gg_tensor *x;
    if (!run_layers(w, l, w->m->layer_count, &x))
        return false;
    gg_store(w, gg_norm(w, outer_of(w->m), EL_FINAL_NORM, x), l->hidden);
    if (!gg_submit(w) || !gg_wait(w))
        return false;
    gg_read_hidden(l);
    return true;
}

/* ---- Under EL_MASK_FULL ---- */

/* Saves the rows of the kept prefixes, and returns x with those of the restored ones after it. */
static gg_tensor *exchange_rows(gg_work *w, const gg_layout *l, gg_tensor *x)
{
    gg_rows all = {0};
    gg_add_rows(w, &all, x);
    for (size_t i = 0; i < l->tree.count; i++) {
        const el_segment *s = &l->tree.segments[i];
        const gg_prefix *prefix = l->segments[i].prefix;
        gg_tensor *stored = prefix ? prefix->layers[w->m->shared_layers][0] : NULL;
        gg_tensor *path = s->from ? stored : gg_slice(w, x, 1, s->row, s->count);
        if (s->parent)
            path = ggml_concat(w->c, l->segments[s->parent - l->tree.segments].carried[0], path, 1);
        l->segments[i].carried[0] = path;
        if (s->from)
            gg_add_rows(w, &all, stored);
        else if (stored)
            gg_store(w, path, stored);
    }
    return gg_all_rows(w, &all);
}

static bool run_to_fork(gg_work *w, const gg_layout *l)
{
    gg_tensor *x;
    if (!run_layers(w, l, w->m->shared_layers, &x))
        return false;
    x = exchange_rows(w, l, x);
    gg_project_for_fork(w, l, x);
    if (x != l->x) /* as it still is, if nothing comes before the fork */
        gg_store(w, x, l->x);
    return gg_submit(w);
}

/* Gives each prompt its own rows. */
static bool run_apart(run *r)
{
    for (size_t next = 0; next < r->layout.tree.count;) {
        if (!gg_layout_of_prompts(&r->prompts, &r->w, &r->layout, &next) ||
            (r->prompts.tree.count && !run_to_end(&r->w, &r->prompts)))
            return false;
        gg_layout_free(&r->prompts, &r->w);
    }
    return true;
}

/* ---- A pass ---- */

/* Fills the stand-ins of the restored prefixes or, after the graphs, empties those of the kept. */
static bool copy_stand_ins(gg_work *w, const gg_layout *l, bool restoring)
{
    for (size_t i = 0; i < l->tree.count; i++) {
        const el_segment *s = &l->tree.segments[i];
        const gg_prefix *real = (const gg_prefix *)(restoring ? s->from : s->keep);
        for (size_t j = 0; real && l->segments[i].is_stand_in && j < gg_prefix_tensors(w->m); j++) {
            gg_tensor *own = real->layers[j / 2][j % 2];
            gg_tensor *stand_in = l->segments[i].prefix->layers[j / 2][j % 2];
            if (own && !(restoring ? gg_copy(w, own, stand_in) : gg_copy(w, stand_in, own)))
                return false;
        }
    }
    return true;
}

static bool run_pass(void *context)
{
    run *r = context;
    gg_work *w = &r->w;
    const gg_layout *l = &r->layout;
    r->succeeded = gg_layout_of_pass(&r->layout, w, r->pass) && copy_stand_ins(w, l, true) &&
                   (l->forks ? run_to_fork(w, l) && run_apart(r) : run_to_end(w, l)) &&
                   copy_stand_ins(w, l, false) && gg_wait(w);
    return r->succeeded;
}

static void clean_up(void *context)
{
    run *r = context;
    el_tree_hand_over_prefixes(&r->layout.tree, r->succeeded);
    gg_layout_free(&r->prompts, &r->w);
    gg_layout_free(&r->layout, &r->w);
}

static uint64_t shape_of(const el_pass *pass)
{
    uint64_t hash = EL_HASH_START;
    for (const el_span *s = pass->spans; s < pass->spans + pass->count; s++) {
        const size_t sizes[] = {s->count, s->parent, s->want, s->keep,
                                s->from ? s->from->tokens : 0};
        hash = el_hash(hash, sizes, sizeof sizes);
    }
    return hash;
}

bool gg_run(el_backend *backend, el_pass *pass, el_error *err)
{
    run r = {.w = {.m = (gg_model *)backend, .stop = pass->stop, .err = err}, .pass = pass};
    const bool ok = gg_run_pass(&r.w, shape_of(pass), run_pass, clean_up, &r);
    pass->multiply_adds += r.w.multiply_adds;
    return ok;
}
