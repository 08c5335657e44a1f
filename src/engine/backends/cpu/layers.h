/* The halves of a layer. Each works on all rows of a layout, and returns early if the pass is to
 * stop. None can fail: shapes were checked at load, and the layout holds the memory. */
#ifndef EL_CPU_LAYERS_H
#define EL_CPU_LAYERS_H

#include "engine/backends/cpu/layout.h"

void el_cpu_feed_forward(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer);

void el_cpu_deltanet(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer);

void el_cpu_short_conv(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer);

/* Attention begins with the keys and values of all rows. The layout becomes its own `kv_owner`. */
void el_cpu_kv(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer);

/* Projects the queries and gates of all rows, el_padded(el_query_width()) floats apart. */
void el_cpu_queries(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                    float *queries);

/* The rest of attention, for the layout that has the keys or for one selected from it. `queries`
 * is NULL, or was made from the layout that has the keys. */
void el_cpu_attention(const el_cpu *cpu, el_pass *pass, const el_layout *layout, size_t layer,
                      float *queries);

/* Both of those. If the rows are one chunk, they are normed only once. */
void el_cpu_whole_attention(const el_cpu *cpu, el_pass *pass, el_layout *layout, size_t layer);

#endif
