/* The memory of a pass, which is kept for later ones.
 *
 * Asking a device for memory can take milliseconds. And CUDA replays a graph in one launch only if
 * it meets it again byte for byte at the same address, its tensors' addresses included. So a pass
 * gets the workspace that a pass of its shape had, and takes the same blocks in the same order. If
 * anything differs after all, CUDA sees that and launches the kernels one by one. */
#ifndef GG_WORKSPACE_H
#define GG_WORKSPACE_H

#include "engine/backends/ggml/memory.h"

/* The most that a workspace keeps, on the host and the device. */
enum { GG_KEPT_BYTES = 256 << 20 };

typedef struct gg_workspace gg_workspace;

/* Blocks of tensors have device memory, and those of graphs have none. */
typedef enum { GG_FOR_TENSORS, GG_FOR_A_GRAPH, GG_PURPOSES } gg_purpose;

/* Takes one out of a list of idle ones, or makes one. `shape` is a hash of all that the pass's
 * graphs depend on. NULL when out of memory. */
gg_workspace *gg_workspace_take(gg_workspace **idle, uint64_t shape);
void gg_workspace_return(gg_workspace **idle, gg_workspace *workspace);
void gg_workspaces_free(gg_workspace **idle);

/* Whether its last pass had this shape too. */
bool gg_workspace_repeats(const gg_workspace *workspace);

/* The next block, begun with room for so many tensors. NULL after an error. */
gg_block *gg_next_block(gg_workspace *workspace, gg_purpose purpose, size_t tensors, el_error *err);

/* Says that the device is done with a block, which is freed if there is too much to keep. NULL does
 * nothing. */
void gg_leave_block(gg_workspace *workspace, gg_block *block);

#endif
