#include "engine/backends/ggml/workspace.h"

enum { MAX_IDLE = 3 }; /* such as for a picture, a prompt that is cached, and one that is not */

typedef struct entry {
    gg_block block;
    struct entry *next;
} entry;

struct gg_workspace {
    gg_workspace *next;
    uint64_t shape;
    bool repeats;
    entry *blocks[GG_PURPOSES];
    entry **unused[GG_PURPOSES]; /* the link to the first that this pass has not taken */
    size_t kept_bytes;           /* of the blocks that this pass has left */
};

static void free_entries(entry **link)
{
    while (*link) {
        entry *first = *link;
        *link = first->next;
        gg_block_free(&first->block);
        free(first);
    }
}

/* The link to the one of that shape, or else to the oldest if there are enough, or to none. */
static gg_workspace **link_for(gg_workspace **link, uint64_t shape)
{
    for (size_t count = 1; *link && (*link)->shape != shape && count < MAX_IDLE; count++)
        link = &(*link)->next;
    return link;
}

gg_workspace *gg_workspace_take(gg_workspace **idle, uint64_t shape)
{
    gg_workspace **link = link_for(idle, shape);
    gg_workspace *w = *link ? *link : el_new(1, sizeof *w);
    if (!w)
        return NULL;
    w->repeats = *link && w->shape == shape;
    *link = w->next;
    w->shape = shape;
    w->kept_bytes = 0;
    for (gg_purpose purpose = 0; purpose < GG_PURPOSES; purpose++)
        w->unused[purpose] = &w->blocks[purpose];
    return w;
}

void gg_workspace_return(gg_workspace **idle, gg_workspace *w)
{
    for (gg_purpose purpose = 0; purpose < GG_PURPOSES; purpose++)
        free_entries(w->unused[purpose]);
    w->next = *idle;
    *idle = w;
    for (size_t count = 0; *idle && count < MAX_IDLE; count++)
        idle = &(*idle)->next;
    gg_workspaces_free(idle);
}

void gg_workspaces_free(gg_workspace **idle)
{
    while (*idle) {
        gg_workspace *w = *idle;
        *idle = w->next;
        for (gg_purpose purpose = 0; purpose < GG_PURPOSES; purpose++)
            free_entries(&w->blocks[purpose]);
        free(w);
    }
}

bool gg_workspace_repeats(const gg_workspace *w)
{
    return w->repeats;
}

gg_block *gg_next_block(gg_workspace *w, gg_purpose purpose, size_t tensors, el_error *err)
{
    entry **link = w->unused[purpose];
    if (!*link)
        *link = el_new(1, sizeof **link);
    if (!*link) {
        (void)el_fail_memory(err);
        return NULL;
    }
    if (!gg_block_begin(&(*link)->block, tensors, err))
        return NULL;
    w->unused[purpose] = &(*link)->next;
    return &(*link)->block;
}

void gg_leave_block(gg_workspace *w, gg_block *block)
{
    if (!block)
        return;
    const size_t size = block->host_size + block->allocation.size;
    if (w->kept_bytes + size <= GG_KEPT_BYTES)
        w->kept_bytes += size;
    else
        gg_block_free(block);
}
