/* A pass through the backbone. As on the CPU, tokens that prompts have in common are one row until
 * they can see where the prompts differ: under EL_MASK_FULL, up to the first layer of attention. */
#include "engine/backends/ggml/layout.h"

static bool run_layers(gg_work *w, const gg_layout *l, size_t first, size_t end)
{
    const gg_model *m = w->m;
    for (size_t layer = first; layer < end; layer++) {
        if (!gg_begin(w, l->count, l->rows))
            return false;
        gg_tensor *x = gg_layer(w, l, layer);
        if (layer + 1 < m->layer_count)
            gg_store(w, x, l->x);
        else
            gg_store(w, ggml_mul(w->c, ggml_rms_norm(w->c, x, m->shape->epsilon), m->final_norm),
                     l->hidden);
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

static bool run_apart(gg_work *w, const gg_layout *tree, size_t fork)
{
    bool ok = true;
    for (size_t next = 0; ok && next < tree->count;) {
        gg_layout prompts;
        ok = gg_layout_of_prompts(&prompts, w->m, tree, &next, w->err) &&
             (!prompts.count || gg_begin(w, 0, 0));
        if (ok && prompts.count) {
            gg_store(w, ggml_get_rows(w->c, tree->x, prompts.sources), prompts.x);
            ok = gg_submit(w) && run_to_end(w, &prompts, fork);
        }
        gg_layout_free(&prompts, w->m);
    }
    return ok;
}

static bool run_tree(gg_work *w, const gg_layout *tree)
{
    const gg_model *m = w->m;
    size_t fork = 0;
    while (fork < m->layer_count && m->shape->mixers[fork] != EL_ATTENTION)
        fork++;
    if (m->mask != EL_MASK_FULL || fork == m->layer_count || tree->count == 1)
        return run_to_end(w, tree, 0);
    return run_layers(w, tree, 0, fork) && run_apart(w, tree, fork);
}

bool gg_run(el_backend *backend, el_pass *pass, el_error *err)
{
    gg_work w = {(gg_model *)backend, pass->stop, err};
    gg_layout tree;
    bool ok = gg_layout_of_pass(&tree, w.m, pass, err);
    for (gg_segment *s = tree.segments; ok && s < tree.segments + tree.count; s++)
        if (s->span->keep) /* if memory is short, the pass goes on without */
            s->keep = gg_prefix_new(w.m, s->position + s->count);
    ok = ok && run_tree(&w, &tree);
    gg_finish(&w);
    pass->multiply_adds += w.multiply_adds;
    for (size_t i = 0; i < tree.count; i++) {
        el_prefix_state *kept = (el_prefix_state *)tree.segments[i].keep;
        if (kept && !ok)
            kept->free(kept);
        pass->spans[i].kept = ok ? kept : NULL;
    }
    gg_layout_free(&tree, w.m);
    return ok;
}
