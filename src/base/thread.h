/* Threads, and locks that can be waited on. */
#ifndef EL_THREAD_H
#define EL_THREAD_H

#include "base/error.h"

#if defined(_WIN32)
typedef void *el_mutex, *el_condition, *el_thread_id;
#else
#include <pthread.h>
typedef pthread_mutex_t el_mutex;
typedef pthread_cond_t el_condition;
typedef pthread_t el_thread_id;
#endif

enum { EL_STACK_SIZE = 8 << 20 }; /* as on Linux, where others give a sixteenth of that */

/* A mutex with a condition. It must not move once it is initialised. */
typedef struct {
    el_mutex mutex;
    el_condition changed;
} el_lock;

void el_lock_init(el_lock *lock);
void el_lock_destroy(el_lock *lock);
void el_lock_take(el_lock *lock);
void el_lock_drop(el_lock *lock);

/* Lets go of the lock until another thread calls el_lock_notify(). It may return sooner. */
void el_lock_wait(el_lock *lock);
/* The same, for `seconds` at most. */
void el_lock_wait_for(el_lock *lock, double seconds);
/* Wakes all that wait. */
void el_lock_notify(el_lock *lock);

/* Room for so many threads at once. */
typedef struct {
    el_lock lock;
    size_t free;
} el_slots;

void el_slots_init(el_slots *slots, size_t count);
void el_slots_destroy(el_slots *slots);
/* Waits for one. Fails only if it is asked to stop. */
bool el_slots_enter(el_slots *slots, el_stop stop, el_error *err);
void el_slots_leave(el_slots *slots);

/* Zeroed, it has not been started. It must not move while it runs. */
typedef struct {
    el_thread_id id;
    void (*run)(void *context);
    void *context;
} el_thread;

/* The thread blocks every signal, so that a host's handlers run on the host's own threads. */
bool el_thread_start(el_thread *thread, void (*run)(void *context), void *context, el_error *err);
/* Waits for its end, if it was started. */
void el_thread_join(el_thread *thread);

/* Lets another thread have this core. */
void el_thread_yield(void);

#endif
