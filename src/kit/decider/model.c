/* A local model as a decider. */
#include "base/file.h"
#include "kit/common/describe.h"
#include "kit/common/errors.h"
#include "kit/common/learned.h"
#include "kit/decider/decider.h"

typedef struct {
    const char *given, *path;
    eligo_model *model;
} local;

static bool describe(el_node *node, eligo_decider *d, el_error *err)
{
    local *impl = node->impl;
    eligo_options *given = node->options;
    eligo_error *error = NULL;
    eligo_description *description = NULL;
    const bool ok =
        el_hub_resolve(&impl->path, &node->options, d->hub, impl->given, given, d->fetch,
                       &d->config.arena, err) &&
        el_check(eligo_description_open(&description, impl->path, node->options, &error), &error,
                 err) &&
        el_description_of_model(&node->description, description, &d->config.arena, err);
    if (ok && d->runtime && !eligo_options_get(given, "readout") &&
        eligo_options_get(node->options, "readout"))
        el_hub_notice(d->hub,
                      "%s is a chat model, read by the options' names: it is shown no "
                      "descriptions, so the names must speak for themselves",
                      impl->given);
    eligo_description_free(description);
    eligo_options_free(given);
    return ok;
}

static bool load(el_node *node, eligo_decider *d, el_error *err)
{
    local *impl = node->impl;
    eligo_error *error = NULL;
    if (!el_check(eligo_model_open_on(&impl->model, d->runtime, impl->path, node->options, &error),
                  &error, err))
        return false;
    const eligo_description *loaded = eligo_model_description(impl->model);
    const char *note = eligo_description_text(loaded, "device_note");
    el_description *own = &node->description;
    own->device = eligo_description_text(loaded, "device");
    if (note)
        el_hub_notice(d->hub, "%s runs on %s (%s)", own->name, own->device, note);
    if (own->notice && !(node->has_heads && own->features)) /* which says how it picks untaught */
        el_hub_notice(d->hub, "%s %s", own->name, own->notice);
    return true;
}

static void run(el_node *node, eligo_request *const *requests, size_t count, eligo_result **results)
{
    eligo_run(el_model_of(node), requests, count, results);
}

static void close_model(el_node *node)
{
    eligo_model_close(el_model_of(node));
}

static const el_node_kind kind = {
    .is = EL_LOCAL_MODEL, .describe = describe, .load = load, .run = run, .close = close_model};

eligo_model *el_model_of(const el_node *node)
{
    return node->kind == &kind ? ((local *)node->impl)->model : NULL;
}

el_node *el_plain_model_node(eligo_decider *d, const char *name, const char *model)
{
    el_node *node = el_new_node(d, &kind, name, sizeof(local), 0);
    if (node)
        ((local *)node->impl)->given = model;
    return node;
}

el_node *el_model_node(eligo_decider *d, const char *name, const char *model)
{
    const bool is_learned =
        el_path_has_ending(model, EL_LEARNED_ENDING) && el_path_stat(model, NULL) != EL_PATH_FOLDER;
    return is_learned ? el_learned_node(d, name, model) : el_plain_model_node(d, name, model);
}
