/* Work on the device, as a graph for each layer, and the steps that graphs are made of. */
#ifndef GG_GRAPH_H
#define GG_GRAPH_H

#include "engine/backends/ggml/model.h"

enum {
    GG_KEY_BLOCK = 256, /* the fast kernels want whole blocks of keys */
    /* Rows go through a mixer or a feed-forward in blocks. That bounds their scratch and a mask's
     * size, and Metal's recurrence counts its tokens in 16 bits. */
    GG_ROW_BLOCK = 2048
};

/* Zero it, and set the first three. While the device runs one graph, the host builds the next. */
typedef struct {
    gg_model *m;
    el_stop stop;
    el_error *err;

    struct ggml_context *c; /* of the graph that is being built */
    struct ggml_cgraph *graph;
    gg_block building, running;
    uint64_t multiply_adds;
} gg_work;

/* Starts a graph that has so many runs of tokens, of `rows` in all. */
bool gg_begin(gg_work *w, size_t runs, size_t rows);
/* Adds a copy to the graph, and all that it needs. */
void gg_store(gg_work *w, gg_tensor *value, gg_tensor *to);
/* Starts the graph once the one before has ended, unless it is asked to stop. */
bool gg_submit(gg_work *w);
/* Waits for the device. Call it in any case, before reading or freeing what the graphs use. */
void gg_finish(gg_work *w);

/* [columns, rows] to [outputs, rows]. */
gg_tensor *gg_project(gg_work *w, const gg_part *part, gg_tensor *x);

/* `count` places of the dimension `axis`, from `first` on. */
gg_tensor *gg_slice(gg_work *w, gg_tensor *x, int axis, size_t first, size_t count);
/* Takes the columns of [columns, rows] as `heads` of `dim`, `step` apart from the column `first`.
 */
gg_tensor *gg_heads(gg_work *w, gg_tensor *x, size_t first, size_t dim, size_t heads, size_t step);

/* Joins [columns, rows] tensors along their rows as they are added, with few copies. Zero it. */
typedef struct {
    gg_tensor *piles[32]; /* as the digits of a binary count */
} gg_rows;

void gg_add_rows(gg_work *w, gg_rows *rows, gg_tensor *x);
gg_tensor *gg_all_rows(gg_work *w, const gg_rows *rows);

/* Softmax attention of [dim, heads, rows] to [dim * heads, rows]. Each query sees as many leading
 * keys as `visible` [1, rows] says, or all if that is NULL. `counting` holds 1, 2, 3 and so on, to
 * the end of the last block of keys. */
gg_tensor *gg_attend(gg_work *w, gg_tensor *q, gg_tensor *k, gg_tensor *v, gg_tensor *visible,
                     gg_tensor *counting);

#endif
