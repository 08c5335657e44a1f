/* The steps that graphs are made of. */
#ifndef GG_GRAPH_H
#define GG_GRAPH_H

#include "engine/backends/ggml/work.h"

enum { GG_KEY_BLOCK = 256 }; /* the fast kernels want whole blocks of keys */

/* A dense layer, from [columns, rows] to [outputs, rows]. */
gg_tensor *gg_project(gg_work *w, const gg_part *part, gg_tensor *x);

/* x itself, if the layer has no such norm. */
gg_tensor *gg_norm(gg_work *w, const gg_weights *layer, el_part norm, gg_tensor *x);

/* The input of half a layer, and x with that half's result y added. A pre-norm layer applies its
 * norm in the first function, and a post-norm layer in the second. */
gg_tensor *gg_pre_norm(gg_work *w, const gg_weights *layer, el_part norm, gg_tensor *x);
gg_tensor *gg_add_residual(gg_work *w, const gg_weights *layer, el_part norm, gg_tensor *x,
                           gg_tensor *y);

/* The feed-forward's dense layers and activation, without norm or residual. */
gg_tensor *gg_feed_forward(gg_work *w, const gg_weights *layer, gg_tensor *u);

/* A view of `count` elements along `axis`, from `first` on. */
gg_tensor *gg_slice(gg_work *w, gg_tensor *x, int axis, size_t first, size_t count);
/* Views [columns, rows] as [dim, heads, rows]. Heads are `step` columns apart, from `first` on. */
gg_tensor *gg_heads(gg_work *w, gg_tensor *x, size_t first, size_t dim, size_t heads, size_t step);

/* Joins [columns, rows] tensors along their rows as they are added, with few copies. Zero it. */
typedef struct {
    gg_tensor *piles[32]; /* piles[i] joins 2^i tensors or is NULL, like a binary counter */
} gg_rows;

void gg_add_rows(gg_work *w, gg_rows *rows, gg_tensor *x);
gg_tensor *gg_all_rows(gg_work *w, const gg_rows *rows);

/* The keys that each query sees. Keys and queries are numbered from 1. */
typedef struct {
    gg_tensor *last_key; /* [1, queries] */
    gg_tensor *own_key;  /* [1, queries]: each query's own number */
    size_t window;       /* if not 0, it sees no key that is further from that */
    gg_tensor *counting; /* 1, 2, 3 and so on, to the end of the last block of keys */
} gg_visibility;

/* Softmax attention of [dim, heads, rows] to [dim * heads, rows]. If `visible` is NULL, every query
 * sees every key. */
gg_tensor *gg_attend(gg_work *w, gg_tensor *q, gg_tensor *k, gg_tensor *v,
                     const gg_visibility *visible);

#endif
