#include "base/system.h"

#include "base/windows/win32.h"

#include <psapi.h>

double el_now(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

void el_sleep(double seconds)
{
    Sleep((DWORD)(1000 * seconds + 0.999));
}

void el_utc(struct tm *parts, time_t time)
{
    gmtime_s(parts, &time);
}

/* Counts only the process's own processor group, which has up to 64 hardware threads. */
size_t el_available_cores(void)
{
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION parts[512];
    DWORD size = sizeof parts;
    DWORD_PTR allowed, all;
    size_t cores = 0;
    if (GetLogicalProcessorInformation(parts, &size) &&
        GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all))
        for (size_t i = 0; i < size / sizeof *parts; i++)
            cores += parts[i].Relationship == RelationProcessorCore &&
                     (!allowed || parts[i].ProcessorMask & allowed);
    return el_max(cores, 1);
}

uint64_t el_total_memory(void)
{
    MEMORYSTATUSEX status = {sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : 0;
}

bool el_is_terminal(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(el_handle_of(_fileno(stream)), &mode);
}

uint64_t el_peak_memory(void)
{
    PROCESS_MEMORY_COUNTERS counts;
    return K32GetProcessMemoryInfo(GetCurrentProcess(), &counts, sizeof counts)
               ? counts.PeakWorkingSetSize
               : 0;
}

const char *el_environment(el_arena *arena, const char *name)
{
    wchar_t *wide = el_widen(strcmp(name, "HOME") == 0 ? "USERPROFILE" : name);
    const DWORD size = wide ? GetEnvironmentVariableW(wide, NULL, 0) : 0;
    wchar_t *value = size ? el_new(size, sizeof *value) : NULL;
    el_buffer text = {0};
    if (value && GetEnvironmentVariableW(wide, value, size) < size)
        el_put_wide(&text, value);
    const char *copy =
        text.size && !text.failed ? el_arena_copy(arena, el_buffer_str(&text)) : NULL;
    el_buffer_free(&text);
    free(value);
    free(wide);
    return copy;
}
