#include "base/system.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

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

/* Reads up to two leading integers from a small file. What is not a number gives -1. */
static void read_integers(long long values[2], const char *folder, const char *name)
{
    el_buffer path = {0}, text = {0};
    el_error ignored;
    values[0] = values[1] = -1;
    el_putf(&path, "%s/%s", folder, name);
    if (!path.failed && el_read_file(&text, path.data, 4096, &ignored)) {
        const char *at = el_buffer_str(&text).data;
        for (int i = 0; i < 2; i++) {
            char *end;
            const long long value = strtoll(at, &end, 10);
            if (end > at)
                values[i] = value;
            at = end;
        }
    }
    el_buffer_free(&path);
    el_buffer_free(&text);
}

static size_t quota_of(const char *folder)
{
    long long quota[2], period[2];
    read_integers(quota, folder, "cpu.max");
    period[0] = quota[1];
    if (quota[0] <= 0) {
        read_integers(quota, folder, "cpu.cfs_quota_us");
        read_integers(period, folder, "cpu.cfs_period_us");
    }
    return quota[0] > 0 && period[0] > 0 ? el_div_up((size_t)quota[0], (size_t)period[0])
                                         : SIZE_MAX;
}

/* The tightest quota of a cgroup and its ancestors. In a container, the mount point itself is the
 * process's cgroup. */
static size_t quota_along(const char *root, const char *mount, const char *group)
{
    el_buffer folder = {0};
    size_t cores = SIZE_MAX;
    el_putf(&folder, "%s%s", root, mount);
    const size_t top = folder.size;
    el_put(&folder, group);
    while (!folder.failed && folder.size >= top) {
        cores = el_min(cores, quota_of(folder.data));
        el_buffer_cut(&folder, (size_t)(strrchr(folder.data, '/') - folder.data));
    }
    el_buffer_free(&folder);
    return cores;
}

size_t el_cgroup_cores(const char *root)
{
    el_buffer path = {0}, text = {0};
    el_error ignored;
    size_t cores = SIZE_MAX;
    el_putf(&path, "%s/proc/self/cgroup", root);
    if (!path.failed && el_read_file(&text, path.data, 1 << 16, &ignored) && text.size) {
        /* Each line is "number:controllers:group". Version 2 names no controllers. */
        char *rest = NULL;
        for (char *line = strtok_r(text.data, "\n", &rest); line;
             line = strtok_r(NULL, "\n", &rest)) {
            char *group = strstr(line, ":/");
            if (!group)
                continue;
            const el_str head = {line, (size_t)(group - line)};
            if (el_str_ends(head, ":"))
                cores = el_min(cores, quota_along(root, "/sys/fs/cgroup", group + 1));
            else if (el_str_ends(head, "cpu") || el_str_contains(head, "cpu,"))
                cores = el_min(cores, quota_along(root, "/sys/fs/cgroup/cpu", group + 1));
        }
    }
    el_buffer_free(&path);
    el_buffer_free(&text);
    return cores;
}

/* Counts physical cores: SMT siblings (hyperthreads) share their multipliers, so they count
 * once. */
static size_t allowed_cores(void)
{
#if defined(__linux__)
    cpu_set_t allowed, cores;
    CPU_ZERO(&cores);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (!CPU_ISSET(cpu, &allowed))
                continue;
            char folder[64];
            long long first[2];
            snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%zu/topology", cpu);
            read_integers(first, folder, "thread_siblings_list");
            CPU_SET(first[0] >= 0 ? (size_t)first[0] : cpu, &cores);
        }
        return (size_t)CPU_COUNT(&cores);
    }
#elif defined(__APPLE__)
    int count; /* performance cores only, since an efficiency core would hold them up */
    size_t size = sizeof count;
    if (sysctlbyname("hw.perflevel0.physicalcpu", &count, &size, NULL, 0) == 0 ||
        sysctlbyname("hw.physicalcpu", &count, &size, NULL, 0) == 0)
        return (size_t)count;
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

size_t el_available_cores(void)
{
    return el_max(el_min(allowed_cores(), el_cgroup_cores("")), 1);
}

uint64_t el_total_memory(void)
{
    static const char *const limits[] = {"memory.max", "memory/memory.limit_in_bytes"};
    uint64_t total = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < EL_COUNT(limits); i++) {
        long long limit[2];
        read_integers(limit, "/sys/fs/cgroup", limits[i]);
        if (limit[0] > 0)
            total = el_min(total, (uint64_t)limit[0]);
    }
    return total;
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
