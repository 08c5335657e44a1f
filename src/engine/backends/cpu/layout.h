/* Where the rows of a pass lie. */
#ifndef EL_CPU_LAYOUT_H
#define EL_CPU_LAYOUT_H

#include "engine/backends/cpu/model.h"

/* Consecutive tokens of a prompt, in consecutive rows. */
typedef struct el_segment {
    el_span *span;
    const struct el_segment *parent;
    size_t position, count, row;
    const el_prefix_state *from; /* if not NULL, the shared layers leave the rows alone */
    el_prefix_state *keep;
    size_t slot; /* holds its mixer's state, until the last of its children takes it over */

    /* In a layer of attention */
    const struct el_segment *context; /* the end of the path whose keys its queries see */
    const float *kv;                  /* of its first token and key head */
    size_t head_stride;
} el_segment;

typedef struct {
    el_segment *segments;
    size_t count;
    size_t rows; /* those that the layers work on; restored segments' rows lie after them */
    size_t all_rows;
    el_pages x, kv, states;
} el_layout;

static inline size_t el_segment_end(const el_segment *segment)
{
    return segment->position + segment->count;
}

static inline float *el_row(const el_cpu *cpu, const el_layout *layout, size_t row)
{
    return (float *)layout->x.data + row * el_padded(cpu->shape->width);
}

/* The row of the token at `position` on the path to `segment`. */
size_t el_row_on_path(const el_segment *segment, size_t position);

/* One segment for each span, with the tokens' embeddings as rows. Free a layout even after a
 * failure. */
bool el_layout_of_pass(el_layout *layout, const el_cpu *cpu, const el_pass *pass, el_error *err);

typedef enum { EL_WANTED_ROWS, EL_WHOLE_PROMPTS } el_selection;

/* Copies rows of the prompts in `source` into segments of their own. It starts at source segment
 * *next and moves that on; whole prompts are taken a few at a time, and none when all are done. */
bool el_layout_select(el_layout *layout, const el_cpu *cpu, const el_layout *source, size_t *next,
                      el_selection selection, el_error *err);

/* Frees the rows and keys, and keeps the segments. */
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

/* Another pass may run meanwhile, so no scratch may be in use, and the work so far is counted. */
bool el_pass_stopped(const el_cpu *cpu, el_pass *pass);

/* Moves to the next chunk. False after the last, or if the pass is to stop. */
bool el_next_chunk(el_chunk *chunk);

#endif
