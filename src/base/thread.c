#include "base/thread.h"

#include <sched.h>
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

static void *thread_main(void *argument)
{
    const el_thread *thread = argument;
    thread->run(thread->context);
    return NULL;
}

static bool create_without_signals(el_thread *thread, const pthread_attr_t *attributes)
{
#if defined(_WIN32) /* which sends no signal to a running thread */
    return pthread_create(&thread->id, attributes, thread_main, thread) == 0;
#else
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const bool created = pthread_create(&thread->id, attributes, thread_main, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return created;
#endif
}

bool el_thread_start(el_thread *thread, void (*run)(void *context), void *context, el_error *err)
{
    *thread = (el_thread){.run = run, .context = context};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, EL_STACK_SIZE);
    const bool started = create_without_signals(thread, &attributes);
    pthread_attr_destroy(&attributes);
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

void el_thread_yield(void)
{
    sched_yield();
}
