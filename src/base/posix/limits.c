/* The cores and the memory that this process may use. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#include "base/file.h"
#include "base/memory.h"
#include "base/system.h"
#include "base/utf8.h"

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

/* What a cgroup's folder allows, or SIZE_MAX. Each reads the files of both versions. */
typedef size_t limit_reader(const char *folder);

static size_t cores_of(const char *folder)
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

static size_t memory_of(const char *folder)
{
    long long limit[2];
    read_integers(limit, folder, "memory.max");
    if (limit[0] <= 0)
        read_integers(limit, folder, "memory.limit_in_bytes");
    return limit[0] > 0 ? (size_t)limit[0] : SIZE_MAX;
}

/* The tightest limit of a cgroup and its ancestors. In a container, the mount point itself is the
 * process's cgroup. `mount` is empty in version 2. */
static size_t limit_along(const char *root, const char *mount, el_str group, limit_reader *limit_of)
{
    el_buffer folder = {0};
    size_t limit = SIZE_MAX;
    el_putf(&folder, "%s/sys/fs/cgroup/%s", root, mount);
    const size_t top = folder.size;
    el_put_str(&folder, group);
    while (!folder.failed && folder.size >= top) {
        limit = el_min(limit, limit_of(folder.data));
        el_buffer_cut(&folder, (size_t)(strrchr(folder.data, '/') - folder.data));
    }
    el_buffer_free(&folder);
    return limit;
}

static size_t cgroup_limit(const char *root, const char *controller, limit_reader *limit_of)
{
    el_buffer path = {0}, text = {0};
    el_error ignored;
    size_t limit = SIZE_MAX;
    el_putf(&path, "%s/proc/self/cgroup", root);
    if (!path.failed && el_read_file(&text, path.data, 1 << 16, &ignored)) {
        /* Each line is "number:controllers:group". Version 2 names no controllers. */
        for (el_str rest = el_buffer_str(&text); rest.size;) {
            el_str group = el_str_next(&rest, '\n');
            el_str_next(&group, ':');
            el_str controllers = el_str_next(&group, ':');
            if (!controllers.size)
                limit = el_min(limit, limit_along(root, "", group, limit_of));
            while (controllers.size)
                if (el_str_is(el_str_next(&controllers, ','), controller))
                    limit = el_min(limit, limit_along(root, controller, group, limit_of));
        }
    }
    el_buffer_free(&path);
    el_buffer_free(&text);
    return limit;
}

size_t el_cgroup_cores(const char *root)
{
    return cgroup_limit(root, "cpu", cores_of);
}

size_t el_cgroup_memory(const char *root)
{
    return cgroup_limit(root, "memory", memory_of);
}

#if defined(__APPLE__)
/* All but the efficiency cores, which would hold the others up. A chip may have two fast kinds. */
static size_t fast_cores(void)
{
    size_t cores = 0;
    for (int level = 0;; level++) {
        char key[48], name[32];
        int count;
        size_t name_size = sizeof name, count_size = sizeof count;
        snprintf(key, sizeof key, "hw.perflevel%d.physicalcpu", level);
        if (sysctlbyname(key, &count, &count_size, NULL, 0) != 0)
            break;
        snprintf(key, sizeof key, "hw.perflevel%d.name", level);
        if (sysctlbyname(key, name, &name_size, NULL, 0) == 0 ? strcmp(name, "Efficiency") != 0
                                                              : level == 0)
            cores += (size_t)count;
    }
    int all;
    size_t size = sizeof all;
    return cores || sysctlbyname("hw.physicalcpu", &all, &size, NULL, 0) != 0 ? cores : (size_t)all;
}
#endif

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
    const size_t fast = fast_cores();
    if (fast)
        return fast;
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
    const uint64_t total = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return el_min(total, el_cgroup_memory(""));
}
