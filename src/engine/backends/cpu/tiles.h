/* Sharing the work on a chunk of rows among the pool's threads. How it is cut never changes a
 * result.
 */
#ifndef EL_CPU_TILES_H
#define EL_CPU_TILES_H

#include "engine/backends/cpu/model.h"

typedef struct {
    void (*run)(const void *context, el_region tile, el_worker *worker);
    const void *context;
} el_work;

/* Covers `rows` by `columns` with tiles, enough of them to keep all threads busy. A tile is `unit`
 * columns wide, or if that is 0, any number of panels up to 128 columns. */
void el_in_tiles(const el_cpu *cpu, size_t rows, size_t columns, size_t unit, el_work work);

/* The same for work that takes whole rows, a few at a time. */
void el_in_rows(const el_cpu *cpu, size_t rows, el_work work);

/* Cuts the rows that are left into chunks of about one size, in whole tiles of every matmul. */
size_t el_next_chunk_rows(const el_cpu *cpu, size_t left);

#endif
