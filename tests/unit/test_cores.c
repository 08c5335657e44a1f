/* How many threads there are by default, and how the pool shares work among them. */
#include <sched.h>
#include <stdatomic.h>

#include "base/pool.h"
#include "base/store.h"
#include "base/system.h"
#include "testing.h"

static void write_file(const char *path, const char *text)
{
    el_error err;
    assert_true(el_make_parents(path, &err) && el_replace_text(path, el_str_of(text), &err));
}

static void the_tightest_quota_above_a_cgroup_counts(void **state)
{
    (void)state;
    write_file("v2/proc/self/cgroup", "0::/pods/one\n");
    write_file("v2/sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
    write_file("v2/sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
    write_file("v2/sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_int_equal(el_cgroup_cores("v2"), 3);
}

static void a_container_sees_its_quota_at_the_mount(void **state)
{
    (void)state;
    write_file("v1/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n");
    write_file("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    write_file("v1/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(el_cgroup_cores("v1"), 1);
    write_file("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(el_cgroup_cores("v1") == SIZE_MAX && el_cgroup_cores("absent") == SIZE_MAX);
}

static void a_service_has_the_memory_of_its_unit_and_slice(void **state)
{
    (void)state;
    write_file("unit/proc/self/cgroup", "0::/system.slice/eligo.service\n");
    write_file("unit/sys/fs/cgroup/system.slice/eligo.service/memory.max", "3000\n");
    write_file("unit/sys/fs/cgroup/system.slice/memory.max", "max\n");
    assert_int_equal(el_cgroup_memory("unit"), 3000);
    write_file("unit/sys/fs/cgroup/system.slice/memory.max", "2000\n");
    assert_int_equal(el_cgroup_memory("unit"), 2000);
    write_file("unit/proc/self/cgroup", "9:cpu:/other\n8:memory:/docker/abc\n");
    write_file("unit/sys/fs/cgroup/memory/memory.limit_in_bytes", "-1\n");
    assert_true(el_cgroup_memory("unit") == SIZE_MAX);
    write_file("unit/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
    assert_int_equal(el_cgroup_memory("unit"), 1000);
}

static void affinity_counts(void **state)
{
    cpu_set_t before, one;
    (void)state;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    const size_t cores = el_available_cores();
    sched_setaffinity(0, sizeof before, &before);
    assert_int_equal(cores, 1);
}

enum { TASKS = 100 };

/* The first task ends only when all the others have, as if it were on a very slow core. */
static void stall_the_first(void *context, size_t task, size_t worker)
{
    atomic_size_t *done = context;
    (void)worker;
    while (task == 0 && *done < TASKS - 1)
        sched_yield();
    ++*done;
}

static void a_slow_thread_holds_only_its_own_task(void **state)
{
    el_pool *pool;
    el_error err;
    (void)state;
    assert_true(el_pool_open(&pool, 3, &err));
    el_pool_acquire(pool);
    for (int round = 0; round < 50; round++) {
        atomic_size_t done = 0;
        if (round % 10 == 0)
            el_sleep(0.01); /* so that the workers have to be woken */
        el_pool_run(pool, TASKS, stall_the_first, &done);
        assert_int_equal(done, TASKS);
    }
    el_pool_release(pool);
    el_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_above_a_cgroup_counts),
        cmocka_unit_test(a_container_sees_its_quota_at_the_mount),
        cmocka_unit_test(a_service_has_the_memory_of_its_unit_and_slice),
        cmocka_unit_test(affinity_counts), cmocka_unit_test(a_slow_thread_holds_only_its_own_task)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
