/* A prefix on the CPU: for each shared layer, its recurrent state or its KV cache. If not all
 * layers are shared, the rows that enter the first of the others follow. */
#ifndef EL_CPU_PREFIX_H
#define EL_CPU_PREFIX_H

#include "engine/backends/cpu/model.h"

size_t el_cpu_prefix_size(const el_backend *backend, size_t tokens);

/* NULL when out of memory. */
el_prefix_state *el_cpu_prefix_new(el_backend *backend, size_t tokens);

/* A layer's part. The KV cache is [KV head][token][el_kv_stride()], and rows [token][width]. */
void *el_cpu_prefix_part(const el_cpu *cpu, const el_prefix_state *prefix, size_t layer);

#endif
