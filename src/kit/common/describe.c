#include "kit/common/describe.h"

#include "kit/common/errors.h"

static const char *model_text(const void *description, const char *key)
{
    return eligo_description_text(description, key);
}

static double model_number(const void *description, const char *key)
{
    return eligo_description_number(description, key);
}

bool el_description_of_model(el_description *d, const eligo_description *description,
                             el_arena *arena, el_error *err)
{
    const el_description_source source = {
        .text = model_text, .number = model_number, .handle = description};
    return el_description_read(d, source, arena, err);
}

static const char *decider_text(const void *decider, const char *key)
{
    return eligo_decider_text(decider, key);
}

static double decider_number(const void *decider, const char *key)
{
    return eligo_decider_number(decider, key);
}

bool el_description_of_decider(el_description *d, const eligo_decider *decider, el_arena *arena,
                               el_error *err)
{
    const el_description_source source = {
        .text = decider_text, .number = decider_number, .handle = decider};
    return el_description_read(d, source, arena, err);
}

bool el_inspect_decider(el_description *d, const eligo_hub *hub, const char *name,
                        const eligo_options *options, eligo_fetch fetch, el_arena *arena,
                        el_error *err)
{
    eligo_decider *decider;
    eligo_error *error = NULL;
    const bool ok =
        el_check(eligo_decider_inspect(&decider, hub, name, options, fetch, &error), &error, err) &&
        el_description_of_decider(d, decider, arena, err);
    eligo_decider_close(decider);
    return ok;
}
