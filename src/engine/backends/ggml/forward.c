/* A pass through the backbone. tree.h says which rows the prompts share. */
#include "engine/backends/ggml/layout.h"

static const gg_weights *outer_of(const gg_model *m)
{
    return &m->layers[m->shape->layers.count];
}

static bool norm_embeddings(gg_work *w, const gg_layout *l)
{
    if (!el_has_part(&w->m->shape->layers.outer, EL_EMBEDDING_NORM))
        return true;
    if (!gg_begin(w, 0, 0))
        return false;
    gg_store(w, gg_norm(w, outer_of(w->m), EL_EMBEDDING_NORM, l->x), l->x);
    return gg_submit(w);
}

static bool run_layers(gg_work *w, const gg_layout *l, size_t first, size_t end)
{
    for (size_t layer = first; layer < end; layer++) {
        if (!gg_begin(w, l->tree.count, l->tree.rows))
            return false;
        gg_tensor *x = gg_layer(w, l, layer);
        if (layer + 1 < w->m->layer_count)
            gg_store(w, x, l->x);
        else
            gg_store(w, gg_norm(w, outer_of(w->m), EL_FINAL_NORM, x), l->hidden);
        if (!gg_submit(w))
            return false;
    }
    return true;
}

static bool run_to_end(gg_work *w, const gg_layout *l, size_t first)
{
    const bool ok = run_layers(w, l, first, w->m->layer_count);
    gg_finish(w);
    if (ok)
        gg_read_hidden(l);
    return ok;
}

/* Gives each prompt its own rows, from the layer `fork` on. */
static bool run_apart(gg_work *w, const gg_layout *shared, size_t fork)
{
    bool ok = true;
    for (size_t next = 0; ok && next < shared->tree.count;) {
        gg_layout prompts;
        ok = gg_layout_of_prompts(&prompts, w->m, shared, &next, w->err) &&
             (!prompts.tree.count || gg_begin(w, 0, 0));
        if (ok && prompts.tree.count) {
            gg_store(w, ggml_get_rows(w->c, shared->x, prompts.sources), prompts.x);
            ok = gg_submit(w) && run_to_end(w, &prompts, fork);
        }
        gg_layout_free(&prompts, w->m);
    }
    return ok;
}

static bool run_tree(gg_work *w, const gg_layout *l)
{
    const size_t fork = el_shared_layers(w->m->shape, w->m->mask);
    if (!norm_embeddings(w, l))
        return false;
    if (fork >= w->m->layer_count || l->tree.count == 1)
        return run_to_end(w, l, 0);
    return run_layers(w, l, 0, fork) && run_apart(w, l, fork);
}

bool gg_run(el_backend *backend, el_pass *pass, el_error *err)
{
    gg_work w = {.m = (gg_model *)backend, .stop = pass->stop, .err = err};
    gg_layout layout;
    bool ok = gg_layout_of_pass(&layout, w.m, pass, err);
    if (ok) {
        el_tree_reserve_prefixes(&layout.tree, backend, gg_prefix_new);
        ok = run_tree(&w, &layout);
    }
    gg_finish(&w);
    pass->multiply_adds += w.multiply_adds;
    el_tree_hand_over_prefixes(&layout.tree, ok);
    gg_layout_free(&layout, w.m);
    return ok;
}
