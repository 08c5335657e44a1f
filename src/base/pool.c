#include "base/pool.h"

#include <assert.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/system.h"
#include "base/thread.h"

/* How long a thread spins before it sleeps. The steps of a forward pass are microseconds apart, and
 * waking a thread takes tens of microseconds. */
static const double SPIN_SECONDS = 0.002;

typedef struct {
    el_pool *pool;
    size_t index;
    el_thread thread;
} worker;

struct el_pool {
    size_t size;
    el_lock owner;
    fenv_t owner_float;

    /* The job. A thread reads it only while it holds a task, so it cannot change meanwhile. */
    el_task_fn *run;
    void *context;
    size_t count;
    atomic_size_t unclaimed, unfinished;

    el_lock sleep;
    atomic_size_t sleepers;
    atomic_bool closing;

    worker workers[];
};

static bool has_work(el_pool *pool)
{
    return pool->unclaimed > 0 || pool->closing;
}

static bool is_finished(el_pool *pool)
{
    return pool->unfinished == 0;
}

static void wait_until(el_pool *pool, bool (*ready)(el_pool *))
{
    const double spin_until = el_now() + SPIN_SECONDS;
    do {
        for (int i = 0; i < 256; i++) {
            if (ready(pool))
                return;
            el_spin_pause();
        }
        el_thread_yield(); /* with more threads than cores, the one we wait for may need ours */
    } while (el_now() < spin_until);

    el_lock_take(&pool->sleep);
    pool->sleepers++;
    while (!ready(pool))
        el_lock_wait(&pool->sleep);
    pool->sleepers--;
    el_lock_drop(&pool->sleep);
}

static void wake(el_pool *pool)
{
    if (pool->sleepers == 0)
        return;
    el_lock_take(&pool->sleep);
    el_lock_notify(&pool->sleep);
    el_lock_drop(&pool->sleep);
}

static void drain(el_pool *pool, size_t index)
{
    size_t left = pool->unclaimed;
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1))
            continue;
        pool->run(pool->context, pool->count - left, index);
        if (atomic_fetch_sub(&pool->unfinished, 1) == 1) /* that was the last task */
            wake(pool);
        left = pool->unclaimed;
    }
}

static void work(void *argument)
{
    const worker *self = argument;
    fenv_t inherited;
    el_float_enter(&inherited);
    el_float_flush_denormals();
    while (!self->pool->closing) {
        drain(self->pool, self->index);
        wait_until(self->pool, has_work);
    }
}

bool el_pool_open(el_pool **out, size_t size, el_error *err)
{
    assert(size > 0);
    *out = NULL;
    el_pool *pool = el_new(1, sizeof *pool + size * sizeof(worker));
    if (!pool)
        return el_fail_memory(err);
    pool->size = size;
    el_lock_init(&pool->owner);
    el_lock_init(&pool->sleep);
    for (size_t index = 1; index < size; index++) {
        worker *w = &pool->workers[index];
        *w = (worker){.pool = pool, .index = index};
        if (!el_thread_start(&w->thread, work, w, err)) {
            el_pool_close(pool);
            return el_fail(err, ELIGO_ERR_MEMORY, "the system cannot start %zu threads", size);
        }
    }
    *out = pool;
    return true;
}

void el_pool_close(el_pool *pool)
{
    if (!pool)
        return;
    pool->closing = true;
    wake(pool);
    for (size_t index = 1; index < pool->size; index++)
        el_thread_join(&pool->workers[index].thread);
    el_lock_destroy(&pool->sleep);
    el_lock_destroy(&pool->owner);
    free(pool);
}

size_t el_pool_size(const el_pool *pool)
{
    return pool->size;
}

void el_pool_acquire(el_pool *pool)
{
    el_lock_take(&pool->owner);
    el_float_enter(&pool->owner_float);
    el_float_flush_denormals();
}

void el_pool_release(el_pool *pool)
{
    el_float_leave(&pool->owner_float);
    el_lock_drop(&pool->owner);
}

void el_pool_run(el_pool *pool, size_t count, el_task_fn *run, void *context)
{
    assert(pool->unfinished == 0); /* jobs neither nest nor overlap */
    pool->run = run;
    pool->context = context;
    pool->count = count;
    pool->unfinished = count;
    pool->unclaimed = count;
    if (count > 1)
        wake(pool);
    drain(pool, 0);
    wait_until(pool, is_finished);
}
