/* A pass as a run of graphs. While the device runs one, the host builds the next. Between two, the
 * pass may stop or give way to another. */
#ifndef GG_WORK_H
#define GG_WORK_H

#include "engine/backends/ggml/model.h"

/* Rows go through a mixer or a feed-forward in blocks. That bounds their scratch and a mask's size,
 * and Metal's recurrence counts its tokens in 16 bits. */
enum { GG_ROW_BLOCK = 2048 };

/* Zero it, and set the first three. */
typedef struct {
    gg_model *m;
    el_stop stop;
    el_error *err;

    gg_workspace *space;
    struct ggml_context *c; /* of the graph that is being built */
    struct ggml_cgraph *graph;
    gg_block *building, *running;
    bool busy; /* the device may still be at work */
    uint64_t multiply_adds;
} gg_work;

/* Calls `pass` in a workspace for its shape, and waits for the device. Then, whatever happened, it
 * calls `clean_up`, which leaves the blocks that `pass` took. */
bool gg_run_pass(gg_work *w, uint64_t shape, bool (*pass)(void *context),
                 void (*clean_up)(void *context), void *context);

typedef struct {
    size_t layers; /* that one graph takes */
    size_t nodes;  /* that it may have, with the steps before and after the layers */
} gg_graph_size;

/* For `rows` in so many runs of tokens, of which the longest path has `longest`. */
gg_graph_size gg_size_graphs(const gg_model *m, const el_layers *layers, size_t width, size_t runs,
                             size_t rows, size_t longest);

/* Starts to build a graph. */
bool gg_begin(gg_work *w, gg_graph_size size);
/* Adds a copy to the graph, and all that it needs. */
void gg_store(gg_work *w, gg_tensor *value, gg_tensor *to);
/* Starts the graph once the one before has ended, unless it is asked to stop. */
bool gg_submit(gg_work *w);
/* Copies a tensor on the device, after the graphs so far. */
bool gg_copy(gg_work *w, gg_tensor *from, gg_tensor *to);
/* Waits for the device, and fails if that did. Call it before reading what the graphs write. */
bool gg_wait(gg_work *w);

#endif
