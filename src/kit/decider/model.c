/* A local model as a decider. */
#include "kit/common/errors.h"
#include "kit/decider/decider.h"

typedef struct {
    const char *given, *path;
    eligo_model *model;
} local;

static bool describe(el_node *node, el_buffer *out, eligo_decider *d, el_error *err)
{
    local *impl = node->impl;
    eligo_options *given = node->options;
    eligo_error *error = NULL;
    char *json = NULL;
    const bool ok = el_hub_resolve(&impl->path, &node->options, d->hub, impl->given, given,
                                   d->fetch, &d->config.arena, err) &&
                    el_check(eligo_describe(&json, impl->path, node->options, &error), &error, err);
    if (ok && d->runtime && !eligo_options_get(given, "readout") &&
        eligo_options_get(node->options, "readout"))
        el_hub_notice(d->hub,
                      "%s is a chat model, read by the options' names: it is shown no "
                      "descriptions, so the names must speak for themselves",
                      impl->given);
    if (ok)
        el_put_str(out, (el_str){json + 1, strlen(json) - 2});
    eligo_string_free(json);
    eligo_options_free(given);
    return ok;
}

static bool load(el_node *node, eligo_decider *d, el_error *err)
{
    local *impl = node->impl;
    eligo_error *error = NULL;
    const el_json *info;
    if (!el_check(eligo_model_open_on(&impl->model, d->runtime, impl->path, node->options, &error),
                  &error, err) ||
        !el_json_parse(&info, &d->config.arena, el_str_of(eligo_model_info(impl->model)),
                       ELIGO_ERR_INTERNAL, err))
        return false;
    if (el_json_get(info, "device_note"))
        el_hub_notice(d->hub, "%s runs on %s (%s)", el_json_get(info, "name")->text,
                      el_json_get(info, "device")->text, el_json_get(info, "device_note")->text);
    if (el_json_get(info, "notice"))
        el_hub_notice(d->hub, "%s %s", el_json_get(info, "name")->text,
                      el_json_get(info, "notice")->text);
    el_buffer text = {0};
    el_put_str(&text, (el_str){node->info_text, strlen(node->info_text) - 1});
    el_put_member_json(&text, el_str_of("device"), el_json_get(info, "device"));
    el_put(&text, "}");
    node->info_text = text.failed ? NULL : el_arena_copy(&d->config.arena, el_buffer_str(&text));
    el_buffer_free(&text);
    return node->info_text || el_fail_memory(err);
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
    .describe = describe, .load = load, .run = run, .close = close_model};

eligo_model *el_model_of(const el_node *node)
{
    return node->kind == &kind ? ((local *)node->impl)->model : NULL;
}

el_node *el_model_node(eligo_decider *d, const char *name, const char *model)
{
    el_node *node = el_new_node(d, &kind, name, sizeof(local), 0);
    if (node)
        ((local *)node->impl)->given = model;
    return node;
}
