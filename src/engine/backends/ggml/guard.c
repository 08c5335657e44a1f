#include "engine/backends/ggml/guard.h"

#include <unistd.h>

#include "base/system.h"
#include "engine/backends/ggml/exceptions.h"
#include "engine/backends/ggml/log.h"
#include "engine/backends/ggml/memory.h"

static const double MAX_SECONDS_AT_EXIT = 10;

static atomic_size_t calls; /* that are under way */
static atomic_bool exiting, frees_at_exit;
static atomic_long owner; /* the process that has the memory; a forked child does not */

typedef struct {
    bool (*work)(void *context);
    void *context;
    bool ok;
} call;

static void make_call(void *context)
{
    call *c = context;
    c->ok = c->work(c->context);
}

bool gg_guarded(bool (*work)(void *context), void *context, const char *device, el_error *err)
{
    call c = {.work = work, .context = context};
    char what[256];
    calls++;
    const bool late = exiting;
    const bool thrown = !late && gg_throws(make_call, &c, what, sizeof what);
    calls--;
    if (late)
        return el_fail_stopped(err);
    if (!thrown)
        return c.ok;
    el_error_set(err, ELIGO_ERR_UNSUPPORTED, "%s failed: %s", device, what);
    return gg_add_log(err);
}

void gg_try(void (*work)(void *context), void *context)
{
    char what[1];
    gg_throws(work, context, what, sizeof what);
}

static void stop_at_exit(void)
{
    if (owner != getpid())
        return;
    exiting = true;
    for (const double end = el_now() + MAX_SECONDS_AT_EXIT; calls && el_now() < end;)
        el_sleep(0.001);
    if (frees_at_exit && !calls)
        gg_free_all_allocations();
}

void gg_prepare_for_exit(bool freeing)
{
    if (freeing)
        frees_at_exit = true;
    if (!atomic_exchange(&owner, getpid()))
        atexit(stop_at_exit);
}

bool gg_is_exiting(void)
{
    return exiting;
}
