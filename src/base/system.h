/* The clock, the environment, cores and memory, and the floating-point environment. */
#ifndef EL_SYSTEM_H
#define EL_SYSTEM_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "base/memory.h"

/* Seconds on a monotonic clock. */
double el_now(void);

void el_sleep(double seconds);

void el_utc(struct tm *parts, time_t time);

/* An environment variable as UTF-8, or NULL if it is unset or empty. "HOME" gives the user's folder
 * on every system. */
#if defined(_WIN32)
const char *el_environment(el_arena *arena, const char *name);
#else
static inline const char *el_environment(el_arena *arena, const char *name)
{
    const char *value = getenv(name);
    (void)arena;
    return value && *value ? value : NULL;
}
#endif

/* The physical cores that this process may use, given its affinity and its cgroups' quotas. */
size_t el_available_cores(void);

/* The tightest CPU quota of this process's cgroups, in cores rounded up, or SIZE_MAX. /proc and
 * /sys are read below `root`, which is "" except in tests. Not defined on Windows. */
size_t el_cgroup_cores(const char *root);
/* The same for their memory limits, in bytes. */
size_t el_cgroup_memory(const char *root);

/* The bytes of memory that the machine has, or that its container or service may use if that is
 * less. */
uint64_t el_total_memory(void);

bool el_is_terminal(FILE *stream);

/* This process's peak resident memory (RSS), in bytes. */
uint64_t el_peak_memory(void);

/* The host program may have changed the rounding mode or enabled traps. These set the default
 * floating-point environment on the calling thread, and restore the host's. */
void el_float_enter(fenv_t *saved);
void el_float_leave(const fenv_t *saved);

/* Makes the calling thread flush denormals to zero, until el_float_leave(). A decaying recurrent
 * state is full of them, and some CPUs take a hundred cycles over each. */
void el_float_flush_denormals(void);

/* The CPU's hint for a spin-wait loop. */
void el_spin_pause(void);

#endif
