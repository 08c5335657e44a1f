/* A thread pool for parallel loops. Each thread claims the next numbered task as it becomes
 * free. */
#ifndef EL_POOL_H
#define EL_POOL_H

#include "base/error.h"

typedef struct el_pool el_pool;

/* `worker` is the thread's index, below the pool's size. Concurrent tasks never share one. */
typedef void el_task_fn(void *context, size_t task, size_t worker);

/* The caller of el_pool_run() is one of the `size` threads. */
bool el_pool_open(el_pool **pool, size_t size, el_error *err);
void el_pool_close(el_pool *pool);
size_t el_pool_size(const el_pool *pool);

/* Waits for exclusive use of the pool, and gives the calling thread the workers' floating-point
 * mode. */
void el_pool_acquire(el_pool *pool);
void el_pool_release(el_pool *pool);

/* Runs tasks 0 to count - 1, starting them in that order, and returns when all have ended. The
 * caller must have acquired the pool. */
void el_pool_run(el_pool *pool, size_t count, el_task_fn *run, void *context);

#endif
