#include "base/system.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

double el_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void el_sleep(double seconds)
{
    const time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

void el_utc(struct tm *parts, time_t time)
{
    gmtime_r(&time, parts);
}

bool el_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

uint64_t el_peak_memory(void)
{
    /* On Linux, getrusage() includes the peak of the process that started this one. */
    el_buffer status = {0};
    el_error absent;
    el_read_file(&status, "/proc/self/status", 1 << 20, &absent);
    const char *line = strstr(el_buffer_str(&status).data, "VmHWM:");
    const uint64_t kibibytes = line ? strtoull(line + strlen("VmHWM:"), NULL, 10) : 0;
    el_buffer_free(&status);
    if (kibibytes)
        return kibibytes * 1024;

    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) != 0)
        return 0;
#if defined(__APPLE__)
    return (uint64_t)usage.ru_maxrss;
#else
    return (uint64_t)usage.ru_maxrss * 1024;
#endif
}
