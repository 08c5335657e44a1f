/* Opens and runs deciders: the public eligo_decider functions. */
#include "kit/decider/decider.h"

#include <inttypes.h>
#include <math.h>

#include "base/system.h"
#include "kit/common/errors.h"
#include "protocol/identity.h"

bool el_set_option(el_node *node, const char *key, const char *value, el_error *err)
{
    eligo_error *error = NULL;
    return el_check(eligo_options_set(node->options, key, value, &error), &error, err);
}

el_node *el_new_node(eligo_decider *d, const el_node_kind *kind, const char *name, size_t impl_size,
                     size_t inner_count)
{
    el_node *node = el_config_file_new(&d->config, 1, sizeof *node);
    void *impl = node ? el_config_file_new(&d->config, 1, impl_size) : NULL;
    el_stage *inner = impl ? el_config_file_new(&d->config, inner_count, sizeof *inner) : NULL;
    if (!inner)
        return NULL;
    *node = (el_node){.kind = kind,
                      .name = name,
                      .options = eligo_options_new(d->options),
                      .inner = inner,
                      .inner_count = inner_count,
                      .impl = impl,
                      .parts = 1,
                      .requests = 1,
                      .previous = d->newest};
    d->newest = node;
    if (!node->options) {
        (void)el_fail_memory(d->config.err);
        return NULL;
    }
    return node;
}

bool el_set_fingerprint(el_node *node, el_buffer *settings, eligo_decider *d, el_error *err)
{
    const uint64_t fingerprint = el_fingerprint_over(&node->description, el_buffer_str(settings));
    if (!settings->failed)
        node->description.fingerprint =
            el_arena_format(&d->config.arena, "%016" PRIx64, fingerprint);
    el_buffer_free(settings);
    return node->description.fingerprint || el_fail_memory(err);
}

/* A model that two stages share is counted twice. A request may reach any stage, so the node sees
 * only the media that all of them do. */
static bool describe_inner(eligo_decider *d, el_node *node)
{
    el_description *own = &node->description;
    el_description *inner = el_config_file_new(&d->config, node->inner_count, sizeof *inner);
    if (!inner)
        return false;
    own->sees_images = own->sees_video = true;
    for (size_t i = 0; i < node->inner_count; i++) {
        inner[i] = node->inner[i].node->description;
        own->sees_images &= inner[i].sees_images;
        own->sees_video &= inner[i].sees_video;
        own->joint |= inner[i].joint;
        own->remote |= inner[i].remote;
        own->memory_bytes += inner[i].memory_bytes;
        own->tower_bytes += inner[i].tower_bytes;
        own->gpu_bytes += inner[i].gpu_bytes;
        own->file_bytes += inner[i].file_bytes;
    }
    own->inner = inner;
    own->inner_count = node->inner_count;
    return true;
}

static bool describe(eligo_decider *d, el_node *node, el_error *err)
{
    if (node->described)
        return true;
    for (size_t i = 0; i < node->inner_count; i++)
        if (!describe(d, node->inner[i].node, err))
            return false;
    if (!node->name && node->inner_count)
        node->name = node->inner->node->name;
    node->description = (el_description){.kind = node->kind->is, .name = node->name};
    if (!describe_inner(d, node) || (node->name && !el_set_option(node, "name", node->name, err)) ||
        !el_inherit_confidence(node, err) || !node->kind->describe(node, d, err))
        return false;
    node->name = node->description.name;
    node->described = true;
    return true;
}

static bool write_info(eligo_decider *d, el_error *err)
{
    el_buffer out = {0};
    el_put(&out, "{");
    el_put_description(&out, &d->root->description);
    el_put(&out, "}");
    return el_buffer_take(&out, &d->info, err);
}

static bool load(eligo_decider *d, el_node *node, el_error *err)
{
    for (size_t i = 0; i < node->inner_count; i++)
        if (!load(d, node->inner[i].node, err))
            return false;
    node->loaded = node->loaded || !node->kind->load || node->kind->load(node, d, err);
    return node->loaded;
}

static bool read_tree(eligo_decider *d, const char *given, el_error *err)
{
    const char *config = eligo_options_get(d->options, "config"),
               *calibration = eligo_options_get(d->options, "calibration");
    const char *alias = eligo_options_get(d->options, "name");
    d->config.err = err;
    if (config && !el_config_file_open(&d->config, config, err))
        return false;
    const char *name = el_arena_copy(&d->config.arena, el_str_of(given));
    if (!name)
        return el_fail_memory(err);
    d->root = el_read_deciders(d, name);
    if (d->root && calibration)
        d->root = el_calibrated_node(d, NULL, d->root, calibration);
    if (!d->root || !alias)
        return d->root;
    d->root->name = el_arena_copy(&d->config.arena, el_str_of(alias)); /* to outlive the options */
    return d->root->name || el_fail_memory(err);
}

/* Builds and describes the tree, and loads it if `settings` has a runtime. */
static eligo_status create(eligo_decider **decider, eligo_decider settings, const char *name,
                           eligo_error **error)
{
    el_error err;
    eligo_hub *default_hub = NULL;
    fenv_t host;
    if (!settings.hub) {
        const eligo_status status = eligo_hub_open(&default_hub, error);
        if (status != ELIGO_OK)
            return status;
        settings.hub = default_hub;
    }
    eligo_decider *d = el_new(1, sizeof *d);
    if (d)
        *d = settings;
    el_float_enter(&host);
    const bool ok = (d || el_fail_memory(&err)) && (name || el_fail_null(&err)) &&
                    read_tree(d, name, &err) && describe(d, d->root, &err) &&
                    (!d->runtime || load(d, d->root, &err)) && write_info(d, &err);
    el_float_leave(&host);
    if (ok && !d->quiet)
        el_say_unused_options(d);
    eligo_hub_close(default_hub);
    if (!ok)
        eligo_decider_close(d);
    *decider = ok ? d : NULL;
    return ok ? ELIGO_OK : el_export_error(&err, error);
}

static eligo_status refuse_null(eligo_error **error)
{
    el_error err;
    (void)el_fail_null(&err);
    return el_export_error(&err, error);
}

eligo_status eligo_decider_inspect(eligo_decider **decider, const eligo_hub *hub, const char *name,
                                   const eligo_options *options, eligo_fetch fetch,
                                   eligo_error **error)
{
    if (!decider)
        return refuse_null(error);
    *decider = NULL;
    return create(decider,
                  (eligo_decider){.hub = hub, .options = options, .fetch = fetch, .quiet = true},
                  name, error);
}

eligo_status eligo_decider_describe(char **json, const eligo_hub *hub, const char *name,
                                    const eligo_options *options, eligo_fetch fetch,
                                    eligo_error **error)
{
    eligo_decider *d = NULL;
    if (!json)
        return refuse_null(error);
    const eligo_status status =
        create(&d, (eligo_decider){.hub = hub, .options = options, .fetch = fetch}, name, error);
    *json = d ? eligo_string_new(d->info, strlen(d->info)) : NULL;
    eligo_decider_close(d);
    if (status == ELIGO_OK && !*json)
        return el_export_error(&(el_error)EL_OUT_OF_MEMORY, error);
    return status;
}

eligo_status eligo_decider_open_on(eligo_decider **decider, eligo_runtime *runtime,
                                   const eligo_hub *hub, const char *name,
                                   const eligo_options *options, eligo_error **error)
{
    if (decider)
        *decider = NULL;
    if (!decider || !runtime)
        return refuse_null(error);
    return create(
        decider,
        (eligo_decider){
            .hub = hub, .options = options, .runtime = runtime, .fetch = ELIGO_FETCH_MISSING},
        name, error);
}

eligo_status eligo_decider_open(eligo_decider **decider, const eligo_hub *hub, const char *name,
                                const eligo_options *options, eligo_error **error)
{
    eligo_decider settings = {
        .hub = hub, .options = options, .fetch = ELIGO_FETCH_MISSING, .owns_runtime = true};
    if (!decider)
        return refuse_null(error);
    *decider = NULL;
    /* The runtime comes first, so that a wrong option shows before a long download. */
    eligo_status status = eligo_runtime_open(&settings.runtime, options, error);
    if (status == ELIGO_OK)
        status = create(decider, settings, name, error);
    eligo_runtime_close(settings.runtime);
    return status;
}

eligo_status eligo_decider_run(eligo_decider *decider, eligo_request *const *requests, size_t count,
                               eligo_result **results)
{
    fenv_t host;
    if (!decider || !requests || !results)
        return eligo_run(NULL, requests, count, results);
    el_float_enter(&host);
    if (decider->root->loaded)
        decider->root->kind->run(decider->root, requests, count, results);
    for (size_t i = 0; !decider->root->loaded && i < count; i++)
        results[i] = eligo_result_new_failure(ELIGO_ERR_ARGUMENT,
                                              "this decider was only inspected; open it to ask it");
    el_float_leave(&host);
    for (size_t i = 0; i < count; i++)
        if (eligo_result_error(results[i]))
            return eligo_error_status(eligo_result_error(results[i]));
    return ELIGO_OK;
}

eligo_status eligo_decider_ask(eligo_decider *decider, const char *json, size_t length,
                               char **reply, eligo_error **error)
{
    eligo_request *request;
    eligo_result *result;
    if (!reply)
        return refuse_null(error);
    *reply = NULL;
    eligo_status status = eligo_request_parse(&request, json, length, error);
    if (status != ELIGO_OK)
        return status;
    el_error err = EL_OUT_OF_MEMORY;
    if (eligo_decider_run(decider, &request, 1, &result) != ELIGO_OK)
        el_fail_as(&err, eligo_result_error(result));
    else if (eligo_result_json(result))
        el_export_string(reply, el_str_of(eligo_result_json(result)), &err);
    if (!*reply)
        status = el_export_error(&err, error);
    eligo_result_free(result);
    eligo_request_free(request);
    return status;
}

const char *eligo_decider_info(const eligo_decider *decider)
{
    return decider ? decider->info : NULL;
}

const char *eligo_decider_text(const eligo_decider *decider, const char *key)
{
    return decider && key ? el_description_text(&decider->root->description, key) : NULL;
}

double eligo_decider_number(const eligo_decider *decider, const char *key)
{
    return decider && key ? el_description_number(&decider->root->description, key) : NAN;
}

double eligo_decider_threshold(const eligo_decider *decider, const eligo_questions *questions)
{
    const bool applies = decider && questions && decider->root->kind->is == EL_CALIBRATED;
    return applies ? el_calibrated_threshold(decider->root, questions) : NAN;
}

/* A configuration's other deciders are among the nodes too, but were never described. */
const char *eligo_decider_caveat(const eligo_decider *decider, const eligo_questions *questions)
{
    const char *caveat = NULL;
    for (const el_node *node = decider ? decider->newest : NULL; node && !caveat;
         node = node->previous)
        if (node->described && node->kind->is == EL_CALIBRATED)
            caveat = el_calibrated_caveat(node, questions, node == decider->root);
        else if (node->described && node->kind->is == EL_LEARNED)
            caveat = el_learned_caveat(node, questions);
        else
            caveat = eligo_model_caveat(el_model_of(node), questions);
    return caveat;
}

int eligo_decider_has_learned(const eligo_decider *decider, const eligo_request *request)
{
    for (const el_node *node = decider && request ? decider->newest : NULL; node;
         node = node->previous)
        if (node->described && node->kind->is == EL_LEARNED && el_was_learned_from(node, request))
            return 1;
    return 0;
}

/* Only a model keeps the runtime open. */
eligo_runtime *eligo_decider_runtime(const eligo_decider *decider)
{
    for (const el_node *node = decider ? decider->newest : NULL; node; node = node->previous)
        if (el_model_of(node))
            return eligo_model_runtime(el_model_of(node));
    return NULL;
}

eligo_model *eligo_decider_model(const eligo_decider *decider)
{
    return decider ? el_model_of(decider->root) : NULL;
}

void eligo_decider_close(eligo_decider *decider)
{
    if (!decider)
        return;
    for (el_node *node = decider->newest; node; node = node->previous) {
        if (node->kind->close)
            node->kind->close(node);
        eligo_options_free(node->options);
    }
    el_config_file_close(&decider->config);
    free(decider->info);
    free(decider);
}
