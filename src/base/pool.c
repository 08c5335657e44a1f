#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/system.h"

/* The steps of a pass follow within microseconds, and waking a thread takes tens. */
static const double SPIN_SECONDS = 0.002;

typedef struct {
    el_pool *pool;
    size_t index;
    pthread_t thread;
} worker;

struct el_pool {
    size_t size, started;
    pthread_mutex_t owner;
    fenv_t owner_float;

    /* The job. A thread reads it only while it holds a task, so it cannot change meanwhile. */
    el_task_fn *run;
    void *context;
    size_t count;
    atomic_size_t unclaimed, unfinished;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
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
    const double give_up = el_now() + SPIN_SECONDS;
    do {
        for (int i = 0; i < 256; i++) {
            if (ready(pool))
                return;
            el_spin_pause();
        }
        sched_yield(); /* with more threads than cores, the one awaited may need this core */
    } while (el_now() < give_up);

    pthread_mutex_lock(&pool->mutex);
    pool->sleepers++;
    while (!ready(pool))
        pthread_cond_wait(&pool->changed, &pool->mutex);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->mutex);
}

static void wake(el_pool *pool)
{
    if (pool->sleepers == 0)
        return;
    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->mutex);
}

static void drain(el_pool *pool, size_t index)
{
    size_t left = pool->unclaimed;
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1))
            continue;
        pool->run(pool->context, pool->count - left, index);
        if (--pool->unfinished == 0)
            wake(pool);
        left = pool->unclaimed;
    }
}

static void *work(void *argument)
{
    const worker *self = argument;
    fenv_t inherited;
    el_float_enter(&inherited);
    el_float_flush_denormals();
    while (!self->pool->closing) {
        drain(self->pool, self->index);
        wait_until(self->pool, has_work);
    }
    return NULL;
}

/* The workers block every signal, so that the host's handlers run on the host's threads. */
static void start_workers(el_pool *pool)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (; pool->started + 1 < pool->size; pool->started++) {
        worker *w = &pool->workers[pool->started];
        *w = (worker){.pool = pool, .index = pool->started + 1};
        if (pthread_create(&w->thread, NULL, work, w) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

bool el_pool_open(el_pool **out, size_t size, el_error *err)
{
    *out = NULL;
    el_pool *pool = el_new(1, sizeof *pool + size * sizeof(worker));
    if (!pool)
        return el_fail_memory(err);
    pool->size = size;
    pthread_mutex_init(&pool->owner, NULL);
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->changed, NULL);
    start_workers(pool);
    if (pool->started + 1 < size) {
        el_pool_close(pool);
        return el_fail(err, ELIGO_ERR_MEMORY, "the system cannot start %zu threads", size);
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
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->mutex);
    pthread_mutex_destroy(&pool->owner);
    free(pool);
}

size_t el_pool_size(const el_pool *pool)
{
    return pool->size;
}

void el_pool_acquire(el_pool *pool)
{
    pthread_mutex_lock(&pool->owner);
    el_float_enter(&pool->owner_float);
    el_float_flush_denormals();
}

void el_pool_release(el_pool *pool)
{
    el_float_leave(&pool->owner_float);
    pthread_mutex_unlock(&pool->owner);
}

void el_pool_run(el_pool *pool, size_t count, el_task_fn *run, void *context)
{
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
