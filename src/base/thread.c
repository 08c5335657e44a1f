#include "base/thread.h"

#include <signal.h>
#include <time.h>

void el_lock_init(el_lock *lock)
{
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_cond_init(&lock->changed, NULL);
}

void el_lock_destroy(el_lock *lock)
{
    pthread_cond_destroy(&lock->changed);
    pthread_mutex_destroy(&lock->mutex);
}

void el_lock_take(el_lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
}

void el_lock_drop(el_lock *lock)
{
    pthread_mutex_unlock(&lock->mutex);
}

void el_lock_wait(el_lock *lock)
{
    pthread_cond_wait(&lock->changed, &lock->mutex);
}

void el_lock_wait_for(el_lock *lock, double seconds)
{
    enum { BILLION = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const long long nanoseconds = until.tv_nsec + (long long)(seconds > 0 ? seconds * BILLION : 0);
    until.tv_sec += (time_t)(nanoseconds / BILLION);
    until.tv_nsec = (long)(nanoseconds % BILLION);
    pthread_cond_timedwait(&lock->changed, &lock->mutex, &until);
}

void el_lock_notify(el_lock *lock)
{
    pthread_cond_broadcast(&lock->changed);
}

void el_slots_init(el_slots *slots, size_t count)
{
    el_lock_init(&slots->lock);
    slots->free = count;
}

void el_slots_destroy(el_slots *slots)
{
    el_lock_destroy(&slots->lock);
}

bool el_slots_enter(el_slots *slots, el_stop stop, el_error *err)
{
    el_lock_take(&slots->lock);
    while (!slots->free && !el_stopped(stop))
        el_lock_wait_for(&slots->lock, 0.05);
    const bool entered = slots->free;
    slots->free -= entered;
    el_lock_drop(&slots->lock);
    return entered || el_fail_stopped(err);
}

void el_slots_leave(el_slots *slots)
{
    el_lock_take(&slots->lock);
    slots->free++;
    el_lock_notify(&slots->lock);
    el_lock_drop(&slots->lock);
}

static void *enter(void *argument)
{
    const el_thread *thread = argument;
    thread->run(thread->context);
    return NULL;
}

bool el_thread_start(el_thread *thread, void (*run)(void *context), void *context, el_error *err)
{
    sigset_t all, previous;
    *thread = (el_thread){.run = run, .context = context};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const bool started = pthread_create(&thread->id, NULL, enter, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!started)
        thread->run = NULL;
    return started || el_fail(err, ELIGO_ERR_MEMORY, "the system cannot start another thread");
}

void el_thread_join(el_thread *thread)
{
    if (thread->run)
        pthread_join(thread->id, NULL);
    thread->run = NULL;
}
