/* Threads, locks and semaphores, on pthreads. On Windows, that is MinGW's winpthreads. */
#ifndef EL_THREAD_H
#define EL_THREAD_H

#include <pthread.h>

#include "base/error.h"

enum { EL_STACK_SIZE = 8 << 20 }; /* Linux's default; some systems give a sixteenth of that */

/* A mutex with a condition variable. It must not move once it is initialised. */
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} el_lock;

void el_lock_init(el_lock *lock);
void el_lock_destroy(el_lock *lock);
void el_lock_take(el_lock *lock);
void el_lock_drop(el_lock *lock);

/* Releases the lock until another thread calls el_lock_notify(). Spurious wake-ups can occur. */
void el_lock_wait(el_lock *lock);
/* The same, for `seconds` at most. */
void el_lock_wait_for(el_lock *lock, double seconds);
/* Wakes all waiting threads. */
void el_lock_notify(el_lock *lock);

/* A counting semaphore, which limits how many threads do something at once. */
typedef struct {
    el_lock lock;
    size_t free;
} el_slots;

void el_slots_init(el_slots *slots, size_t count);
void el_slots_destroy(el_slots *slots);
/* Waits for a free slot. Fails only if `stop` cancels the wait. */
bool el_slots_enter(el_slots *slots, el_stop stop, el_error *err);
void el_slots_leave(el_slots *slots);

/* A zeroed el_thread has not been started. It must not move while it runs. */
typedef struct {
    pthread_t id;
    void (*run)(void *context);
    void *context;
} el_thread;

/* The thread blocks every signal, so that a host's handlers run on the host's own threads. */
bool el_thread_start(el_thread *thread, void (*run)(void *context), void *context, el_error *err);
/* Does nothing if the thread was never started. */
void el_thread_join(el_thread *thread);

/* Lets another thread have this core. */
void el_thread_yield(void);

#endif
