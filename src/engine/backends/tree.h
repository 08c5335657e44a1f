/* The prompt tree of a pass, as both back ends lay it out in rows.
 *
 * Tokens that prompts have in common are one row for as long as they cannot see where the prompts
 * differ. Under EL_MASK_FULL that ends in the first layer of attention, where each prompt gets rows
 * of its own; under the other masks it never does. */
#ifndef EL_TREE_H
#define EL_TREE_H

#include "engine/backends/backend.h"
#include "engine/weights/backbone.h"

/* Consecutive tokens of a prompt, in consecutive rows. */
typedef struct el_segment {
    el_span *span;
    const struct el_segment *parent;
    size_t position, count, row;
    const el_prefix_state *from; /* if not NULL, the shared layers take this in place of its rows */
    el_prefix_state *keep;       /* if not NULL, they save the path that ends with it here */
    const struct el_segment *source; /* in a selection, where its prompt ends in the other tree */
} el_segment;

/* Parents come before their children. Free a tree even after a failure. */
typedef struct {
    el_segment *segments;
    size_t count;
    size_t rows;     /* that the layers compute */
    size_t all_rows; /* with those of restored segments, which lie after the others */
} el_tree;

static inline size_t el_segment_end(const el_segment *segment)
{
    return segment->position + segment->count;
}

/* The row of the token at `position`, on the path from the root to `segment`. */
size_t el_row_on_path(const el_segment *segment, size_t position);

/* The leading layers in which prompts share the rows of their common tokens. */
size_t el_shared_layers(const el_backbone *backbone, el_mask mask);

/* Whether the start of a prefix state is a prefix state too. That takes a causal mask, and no
 * recurrent mixer, whose state cannot be wound back. */
bool el_resumes_anywhere(const el_backbone *backbone, el_mask mask);

typedef struct {
    size_t first, end;
} el_key_range;

/* The positions that a token attends to. `last` is its own segment, or under EL_MASK_FULL the one
 * that ends its prompt. `window` is the layer's. */
static inline el_key_range el_visible_keys(el_mask mask, size_t window, const el_segment *last,
                                           size_t position)
{
    const size_t end = mask == EL_MASK_CAUSAL ? position + 1 : el_segment_end(last);
    if (!window)
        return (el_key_range){.first = 0, .end = end};
    return (el_key_range){.first = position - el_min(position, window),
                          .end = el_min(end, position + window + 1)};
}

/* One segment for each span. */
bool el_tree_of_pass(el_tree *tree, const el_pass *pass, el_error *err);

/* One segment for the wanted rows of each prompt in `source`. */
bool el_tree_of_wanted_rows(el_tree *tree, const el_tree *source, el_error *err);

/* One segment for all the rows of each prompt in `source`, from its segment *next on, until the new
 * tree has `enough_rows`. It moves *next on. The new tree is empty if no prompt is left. */
bool el_tree_of_prompts(el_tree *tree, const el_tree *source, size_t *next, size_t enough_rows,
                        el_error *err);

void el_tree_free(el_tree *tree);

/* The tokens of its longest prompt. */
size_t el_tree_longest(const el_tree *tree);

/* If so, each prompt has its own rows already, and none is restored or kept. */
bool el_tree_has_only_whole_prompts(const el_tree *tree);

/* Whether any row belongs to more than one prompt. */
bool el_tree_has_shared_rows(const el_tree *tree);

/* Writes the input embedding of each computed row, `stride` floats apart. */
bool el_tree_embed(float *x, size_t stride, const el_tree *tree, const el_backbone *backbone,
                   el_error *err);

/* Allocates a prefix state for each span that is to be kept. Where `allocate` returns NULL for lack
 * of memory, the pass goes on without. */
void el_tree_reserve_prefixes(el_tree *tree, el_backend *backend,
                              el_prefix_state *(*allocate)(el_backend *backend, size_t tokens));

/* Hands those to their spans if the pass has succeeded, and else frees them. */
void el_tree_hand_over_prefixes(el_tree *tree, bool succeeded);

#endif
