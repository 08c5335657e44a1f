/* Which options reach which nodes. One that has no effect gets a notice. */
#include "base/number.h"
#include "kit/common/learned.h"
#include "kit/decider/decider.h"

/* Arrays of characters need no relocation, which would make them writable data. */
static const char runtime_options[][12] = {"threads", "isa", "device", "cache-size"};

static const char *confidence_of(const el_node *node)
{
    const char *given = eligo_options_get(node->options, "confidence");
    return given ? given : "standard";
}

bool el_inherit_confidence(el_node *node, el_error *err)
{
    for (size_t i = 1; i < node->inner_count; i++)
        if (strcmp(confidence_of(node->inner[i].node), confidence_of(node->inner->node)) != 0)
            return true;
    return !node->inner_count ||
           el_set_option(node, "confidence", confidence_of(node->inner->node), err);
}

static void say_if_stages_differ(const eligo_decider *d, const el_node *node)
{
    for (const el_stage *s = node->inner; s < node->inner + node->inner_count; s++)
        if (strcmp(confidence_of(s->node), confidence_of(node)) != 0)
            el_hub_notice(d->hub,
                          "confidence is ignored for %s, since the stages of %s differ in it",
                          s->node->name, node->name);
}

static void say_overridden(const eligo_decider *d, const el_node *node, const char *key)
{
    el_hub_notice(
        d->hub,
        "%s is ignored for %s, since the configuration or a .learned file gives it another value",
        key, node->name);
}

static void say_if_overridden(const eligo_decider *d, const el_node *node, const char *key)
{
    const char *given = eligo_options_get(d->options, key);
    if (given && strcmp(given, eligo_options_get(node->options, key)) != 0)
        say_overridden(d, node, key);
}

static void say_for_model(const eligo_decider *d, const el_node *node)
{
    for (size_t i = 0; i < EL_BASE_OPTIONS; i++)
        say_if_overridden(d, node, el_base_option(i));
    say_if_overridden(d, node, "confidence");
    if (eligo_options_get(node->options, "base") && !node->description.base)
        el_hub_notice(d->hub, "base is ignored for %s, since it is no LoRA adapter", node->name);
}

/* The protocol has no place for a model's options. The confidence is computed here. */
static void say_for_remote(const eligo_decider *d, const el_node *node)
{
    const char *concurrency = eligo_options_get(d->options, "concurrency");
    uint64_t given;
    for (size_t i = 0; i < EL_BASE_OPTIONS; i++)
        if (eligo_options_get(node->options, el_base_option(i)))
            el_hub_notice(d->hub,
                          "%s is ignored for %s, since a remote server has its own settings",
                          el_base_option(i), node->name);
    say_if_overridden(d, node, "confidence");
    if (concurrency && el_parse_unsigned(el_str_of(concurrency), &given) &&
        given != node->description.concurrency)
        say_overridden(d, node, "concurrency");
}

static void say_for_runtime(const eligo_decider *d)
{
    for (size_t i = 0; i < EL_COUNT(runtime_options); i++) {
        const char *value = eligo_options_get(d->options, runtime_options[i]);
        if (value && strcmp(value, "0") != 0) /* a cache of 0 is what it has */
            el_hub_notice(d->hub, "%s is ignored, since %s runs no model on this machine",
                          runtime_options[i], d->root->name);
    }
}

void el_say_unused_options(const eligo_decider *d)
{
    bool has_model = false;
    for (const el_node *node = d->newest; node; node = node->previous) {
        if (!node->described)
            continue;
        has_model |= node->kind->is == EL_LOCAL_MODEL;
        if (node->kind->is == EL_LOCAL_MODEL)
            say_for_model(d, node);
        else if (node->kind->is == EL_REMOTE)
            say_for_remote(d, node);
        else
            say_if_stages_differ(d, node);
    }
    if (!d->root->description.remote && eligo_options_get(d->options, "concurrency"))
        el_hub_notice(d->hub, "concurrency is ignored, since %s asks no remote server",
                      d->root->name);
    if (!has_model && d->owns_runtime)
        say_for_runtime(d);
}
