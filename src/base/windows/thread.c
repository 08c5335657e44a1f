#include "base/thread.h"

#include <process.h>

#include "base/windows/win32.h"

void el_lock_init(el_lock *lock)
{
    *lock = (el_lock){0};
}

void el_lock_destroy(el_lock *lock)
{
    (void)lock;
}

void el_lock_take(el_lock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)&lock->mutex);
}

void el_lock_drop(el_lock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)&lock->mutex);
}

static void wait_milliseconds(el_lock *lock, DWORD most)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)&lock->changed, (SRWLOCK *)&lock->mutex, most,
                              0);
}

void el_lock_wait(el_lock *lock)
{
    wait_milliseconds(lock, INFINITE);
}

void el_lock_wait_for(el_lock *lock, double seconds)
{
    wait_milliseconds(lock, seconds > 1e6 ? 1000000000
                            : seconds > 0 ? (DWORD)(1000 * seconds) + 1
                                          : 0);
}

void el_lock_notify(el_lock *lock)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)&lock->changed);
}

static unsigned __stdcall enter(void *argument)
{
    const el_thread *thread = argument;
    thread->run(thread->context);
    return 0;
}

bool el_thread_start(el_thread *thread, void (*run)(void *context), void *context, el_error *err)
{
    *thread = (el_thread){.run = run, .context = context};
    thread->id = (void *)_beginthreadex(NULL, EL_STACK_SIZE, enter, thread,
                                        STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!thread->id)
        thread->run = NULL;
    return thread->id || el_fail(err, ELIGO_ERR_MEMORY, "the system cannot start another thread");
}

void el_thread_join(el_thread *thread)
{
    if (thread->run) {
        WaitForSingleObject(thread->id, INFINITE);
        CloseHandle(thread->id);
    }
    thread->run = NULL;
}

void el_thread_yield(void)
{
    SwitchToThread();
}
