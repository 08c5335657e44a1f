#include "app/router/unused_flags.h"

#include "app/terminal/output.h"

#define NO_LOCAL_MODEL "no model runs on this machine"
#define OVERRIDDEN "the configuration sets another"

static bool agrees(const cli_args *args, const char *flag, const char *actual)
{
    const char *given = cli_value(args, flag);
    return given && strcmp(given, actual) == 0;
}

void rt_add_traits(rt_traits *t, const el_description *d, const cli_args *args)
{
    t->remote |= d->kind == EL_REMOTE;
    if (d->kind == EL_LOCAL_MODEL) {
        t->local = true;
        t->sees |= d->sees_images;
        t->adapter |= d->base != NULL;
        t->has_precision |= agrees(args, "precision", d->precision);
        t->has_readout |= agrees(args, "readout", d->readout);
        t->has_family |= agrees(args, "family", d->family);
    }
    for (size_t i = 0; i < d->inner_count; i++)
        rt_add_traits(t, &d->inner[i], args);
}

void rt_say_unused_flags(const cli_args *args, rt_traits all, rt_traits first)
{
    if (!all.local && !all.remote)
        cli_say_ignored(args, "confidence", "no decider is asked");
    if (!all.remote)
        cli_say_ignored(args, "concurrency", "no decider is a remote server");
    if (!all.local)
        cli_say_ignored(args,
                        "threads, precision, isa, device, cache-size, readout, max-pixels, context",
                        NO_LOCAL_MODEL);
    if (all.local && !all.sees)
        cli_say_ignored(args, "max-pixels", "no model on this machine sees images");
    if (all.local && !all.has_precision)
        cli_say_ignored(args, "precision", OVERRIDDEN);
    if (all.local && !all.has_readout)
        cli_say_ignored(args, "readout", OVERRIDDEN);

    if (!first.local)
        cli_say_ignored(args, "mmproj, family, base",
                        all.local ? "the first model is remote" : NO_LOCAL_MODEL);
    if (first.local && !first.has_family)
        cli_say_ignored(args, "family", OVERRIDDEN);
    if (first.local && !first.adapter)
        cli_say_ignored(args, "base", "the model is no adapter");
}
