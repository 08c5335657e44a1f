/* The rows of a pass on the device. */
#ifndef GG_LAYOUT_H
#define GG_LAYOUT_H

#include "engine/backends/ggml/graph.h"
#include "engine/backends/ggml/prefix.h"
#include "engine/backends/tree.h"

/* Where some rows stand in their prompts. */
typedef struct {
    gg_tensor *positions;  /* of each row, for one axis after another */
    gg_visibility visible; /* without a window */
} gg_places;

/* A segment on the device. */
typedef struct {
    gg_carried carried; /* in the layer that is being built */
    gg_prefix *prefix;  /* that the graphs restore it from or keep it in, or NULL */
    /* Another prefix lies at another address, and would keep CUDA from replaying the graphs. So in
     * a pass that repeats, they use a stand-in, which is copied from or to the real one. */
    bool is_stand_in;
} gg_segment;

/* Zero it. Free it even after a failure. */
typedef struct gg_layout {
    el_tree tree;
    gg_segment *segments;
    gg_block *block;
    gg_tensor *x;     /* [width, rows], between graphs */
    gg_places places; /* of the rows that are computed */
    gg_tensor *types; /* of each row's prompt, if there are head layers */

    /* Unless it forks: the wanted rows, their places and their results. */
    gg_tensor *wanted, *hidden;
    gg_places wanted_places;

    /* If it forks, its prompts go on apart after the shared layers. Then x has the restored rows
     * too, and these may have the next layer's queries, keys and values for all of them. */
    bool forks;
    gg_tensor *projected[3];

    /* For such prompts: the layout that forked, and each row's source there. */
    const struct gg_layout *shared;
    gg_tensor *sources;
} gg_layout;

/* The pass's tree, with the tokens' embeddings, and the prefixes that it is to keep. */
bool gg_layout_of_pass(gg_layout *layout, gg_work *w, const el_pass *pass);

/* The next few prompts of `shared`, as el_tree_of_prompts() chooses them. */
bool gg_layout_of_prompts(gg_layout *layout, gg_work *w, const gg_layout *shared, size_t *next);

/* Gives the spans the rows that they want. */
void gg_read_hidden(const gg_layout *layout);

void gg_layout_free(gg_layout *layout, gg_work *w);

/* x after a layer's mixer and feed-forward; of the wanted rows alone, if it is the last. */
gg_tensor *gg_layer(gg_work *w, const gg_layout *layout, size_t layer, gg_tensor *x);

/* Fills the `projected` of a layout that forks, from all its rows. */
void gg_project_for_fork(gg_work *w, const gg_layout *layout, gg_tensor *x);

#endif
