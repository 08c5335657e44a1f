#include "engine/backends/ggml/guard.h"

#include "engine/backends/ggml/exceptions.h"
#include "engine/backends/ggml/log.h"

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
    if (!gg_throws(make_call, &c, what, sizeof what))
        return c.ok;
    el_error_set(err, ELIGO_ERR_UNSUPPORTED, "%s failed: %s", device, what);
    return gg_add_log(err);
}
