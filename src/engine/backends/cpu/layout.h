/* The memory of a prompt tree on the CPU, and going through its rows in chunks. */
#ifndef EL_CPU_LAYOUT_H
#define EL_CPU_LAYOUT_H

#include "engine/backends/cpu/model.h"
#include "engine/backends/tree.h"

/* Free a layout even after a failure. */
typedef struct el_layout {
    el_tree tree;
    el_pages x;         /* the residual rows */
    el_pages kv;        /* one layer's keys and values: [KV head][row][el_kv_stride()] */
    size_t stored_rows; /* that those two have room for */

    /* One layer's recurrent states. A segment's last child takes its parent's slot over, so there
     * are about as many slots as the tree is deep. */
    el_pages states;
    size_t *slots; /* by segment */

    el_spare_pages *spare; /* where that memory goes back to, or NULL */

    /* Whose `kv` the queries attend to: its own, or until it has any, that of its source. */
    const struct el_layout *kv_owner;
} el_layout;

static inline float *el_row(const el_cpu *cpu, const el_layout *layout, size_t row)
{
    return (float *)layout->x.data + row * el_padded(cpu->shape->width);
}

/* The pass's tree, with the tokens' embeddings as rows. */
bool el_layout_of_pass(el_layout *layout, const el_cpu *cpu, const el_pass *pass, el_error *err);

/* These copy rows out of `source`, as el_tree_of_wanted_rows() and el_tree_of_prompts() choose. */
bool el_layout_of_wanted_rows(el_layout *layout, const el_cpu *cpu, const el_layout *source,
                              el_error *err);
bool el_layout_of_prompts(el_layout *layout, const el_cpu *cpu, const el_layout *source,
                          size_t *next, el_error *err);

/* Frees the rows, keys and states, and keeps the tree. */
void el_layout_drop_rows(el_layout *layout);
void el_layout_free(el_layout *layout);

/* The part of a segment that lies in a chunk. */
struct el_piece {
    const el_segment *segment;
    size_t row; /* in the chunk */
    size_t count, position;
};

/* Start with only `cpu`, `pass` and `layout` set. */
typedef struct {
    const el_cpu *cpu;
    el_pass *pass;
    const el_layout *layout;
    size_t row, rows;
    size_t piece_count; /* of cpu->pieces, parents before children */
} el_chunk;

/* Adds the workers' multiply-adds to the pass's, and asks whether it is to stop. Another pass may
 * run meanwhile, so no scratch may be in use. */
bool el_pass_stopped(const el_cpu *cpu, el_pass *pass);

/* Moves to the next chunk. False after the last, or if the pass is to stop. */
bool el_next_chunk(el_chunk *chunk);

#endif
