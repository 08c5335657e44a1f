#include "engine/backends/tree.h"

#include <assert.h>

#include "engine/backends/embedding.h"

size_t el_row_on_path(const el_segment *segment, size_t position)
{
    assert(position < el_segment_end(segment));
    while (position < segment->position)
        segment = segment->parent;
    return segment->row + position - segment->position;
}

size_t el_shared_layers(const el_backbone *b, el_mask mask)
{
    if (mask != EL_MASK_FULL)
        return b->layers.count;
    size_t count = 0;
    while (count < b->layers.count && b->layers.at[count].mixer != EL_ATTENTION)
        count++;
    return count;
}

bool el_resumes_anywhere(const el_backbone *b, el_mask mask)
{
    for (size_t i = 0; i < b->layers.count; i++)
        if (b->layers.at[i].mixer != EL_ATTENTION)
            return false;
    return mask == EL_MASK_CAUSAL;
}

static bool begin(el_tree *tree, size_t max_segments, el_error *err)
{
    *tree = (el_tree){.segments = el_new(max_segments, sizeof(el_segment))};
    return tree->segments || el_fail_memory(err);
}

bool el_tree_of_pass(el_tree *tree, const el_pass *pass, el_error *err)
{
    if (!begin(tree, pass->count, err))
        return false;
    for (el_span *span = pass->spans; span < pass->spans + pass->count; span++) {
        assert(span->count && (span->parent == EL_NO_PARENT || span->parent < tree->count));
        assert(!span->from || (span->parent == EL_NO_PARENT && !span->want && !span->keep));
        assert(!span->from || span->count <= span->from->tokens);
        const el_segment *parent =
            span->parent == EL_NO_PARENT ? NULL : &tree->segments[span->parent];
        tree->segments[tree->count++] =
            (el_segment){.span = span,
                         .parent = parent,
                         .position = parent ? el_segment_end(parent) : 0,
                         .count = span->count,
                         .row = tree->rows,
                         .from = span->from};
        tree->rows += span->from ? 0 : span->count;
    }
    tree->all_rows = tree->rows;
    for (el_segment *s = tree->segments; s < tree->segments + tree->count; s++) {
        if (s->from) {
            s->row = tree->all_rows;
            tree->all_rows += s->count;
        }
    }
    return true;
}

/* Adds a segment for the last `count` tokens of the prompt that ends with `last`. */
static void select_rows(el_tree *tree, const el_segment *last, size_t count)
{
    assert(count <= el_segment_end(last));
    tree->segments[tree->count++] = (el_segment){.span = last->span,
                                                 .position = el_segment_end(last) - count,
                                                 .count = count,
                                                 .row = tree->rows,
                                                 .source = last};
    tree->rows += count;
    tree->all_rows = tree->rows;
}

bool el_tree_of_wanted_rows(el_tree *tree, const el_tree *source, el_error *err)
{
    if (!begin(tree, source->count, err))
        return false;
    for (const el_segment *s = source->segments; s < source->segments + source->count; s++)
        if (s->span->want)
            select_rows(tree, s, s->span->want);
    return true;
}

bool el_tree_of_prompts(el_tree *tree, const el_tree *source, size_t *next, size_t enough_rows,
                        el_error *err)
{
    if (!begin(tree, source->count, err))
        return false;
    for (; *next < source->count; ++*next) {
        const el_segment *last = &source->segments[*next];
        if (!last->span->want)
            continue;
        if (tree->rows >= enough_rows)
            break;
        select_rows(tree, last, el_segment_end(last));
    }
    return true;
}

void el_tree_free(el_tree *tree)
{
    free(tree->segments);
    *tree = (el_tree){0};
}

size_t el_tree_longest(const el_tree *tree)
{
    size_t longest = 0;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        longest = el_max(longest, el_segment_end(s));
    return longest;
}

bool el_tree_has_only_whole_prompts(const el_tree *tree)
{
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        if (s->parent || s->from || s->keep)
            return false;
    return true;
}

bool el_tree_has_shared_rows(const el_tree *tree)
{
    size_t rows_apart = 0;
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        rows_apart += s->span->want ? el_segment_end(s) : 0;
    return rows_apart > tree->all_rows;
}

bool el_tree_embed(float *x, size_t stride, const el_tree *tree, const el_backbone *backbone,
                   el_error *err)
{
    for (const el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        for (size_t i = 0; !s->from && i < s->count; i++)
            if (!el_embed(x + (s->row + i) * stride, backbone, s->span, i, s->position + i, err))
                return false;
    return true;
}

void el_tree_reserve_prefixes(el_tree *tree, el_backend *backend,
                              el_prefix_state *(*allocate)(el_backend *backend, size_t tokens))
{
    for (el_segment *s = tree->segments; s < tree->segments + tree->count; s++)
        if (s->span->keep)
            s->keep = allocate(backend, el_segment_end(s));
}

void el_tree_hand_over_prefixes(el_tree *tree, bool succeeded)
{
    for (size_t i = 0; i < tree->count; i++) {
        el_segment *s = &tree->segments[i];
        if (s->keep && !succeeded)
            s->keep->free(s->keep);
        s->span->kept = succeeded ? s->keep : NULL;
        s->keep = NULL;
    }
}
