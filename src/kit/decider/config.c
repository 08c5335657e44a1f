/* The deciders that a configuration file names: our "deciders", or vllm-sr's deployments. */
#include "kit/common/config.h"
#include "base/file.h"
#include "kit/decider/decider.h"
#include "protocol/orders.h"

#define MODEL_OPTIONS "precision, confidence, readout, family, base, mmproj, max_pixels"
#define REMOTE_OPTIONS "key_env, concurrency, timeout, joint"

enum { VERSION = 1, LONGEST_SECONDS = 86400 };

typedef struct {
    eligo_decider *d;
    el_config_file *o;
    const el_json *entries;
    bool foreign;
    el_node **nodes; /* by entry */
    bool *begun;
} reader;

static el_node *read_entry(const reader *r, size_t index);

static el_node *or_blame(const reader *r, el_node *node, const el_json *value)
{
    if (!node && r->o->err->status != ELIGO_ERR_MEMORY)
        el_config_file_blame(r->o, value);
    return node;
}

static const char *path_of(const reader *r, const char *given)
{
    const char *path = el_path_beside(r->o->path, given, &r->o->arena);
    if (!path)
        (void)el_fail_memory(r->o->err);
    return path;
}

static el_node *leaf(const reader *r, const char *name, const char *given)
{
    if (el_is_url(given))
        return el_remote_node(r->d, name, (el_remote_settings){given});
    const char *path = path_of(r, given);
    el_name known;
    if (path && el_path_stat(path, NULL) == EL_PATH_MISSING &&
        !el_name_parse(&known, given, &r->o->arena, r->o->err))
        return NULL;
    return path ? el_model_node(r->d, name,
                                el_path_stat(path, NULL) == EL_PATH_MISSING && *given != '.' ? given
                                                                                             : path)
                : NULL;
}

/* A name that is none of the file's and no model's is a slip. */
static el_node *find(const reader *r, const el_json *object, const char *key)
{
    const el_json *given = el_json_get(object, key);
    const char *name = NULL;
    if (!el_require(r->o, object, key) || !el_take_text(r->o, object, key, &name))
        return NULL;
    for (size_t i = 0; i < r->entries->count; i++)
        if (el_str_is(el_json_key(r->entries, i), name))
            return read_entry(r, i);
    const char *path = path_of(r, name);
    el_name known;
    if (path && !el_is_url(name) && el_path_stat(path, NULL) == EL_PATH_MISSING &&
        !el_name_parse(&known, name, &r->o->arena, r->o->err)) {
        el_refuse_name(r->o, given, "decider or model", el_list_keys(r->o, r->entries));
        return NULL;
    }
    return path ? or_blame(r, leaf(r, NULL, name), given) : NULL;
}

static el_node *read_cascade(const reader *r, const char *name, const el_json *stages)
{
    const size_t count = el_json_size(stages, EL_JSON_ARRAY);
    if (count < 2) {
        (void)el_config_file_fail(
            r->o, stages,
            "a cascade is a list of two or more stages, such as \"- {decider: "
            "d3-lite, threshold: 0.8}\"");
        return NULL;
    }
    el_node *node = el_cascade_node(r->d, name, count);
    for (size_t i = 0; node && i < count; i++) {
        const el_json *given = &stages->items[i];
        el_stage *stage = &node->inner[i];
        const bool last = i + 1 == count;
        if (!el_expect_keys(r->o, given, "a stage", "decider, threshold, timeout") ||
            (!last && !el_require(r->o, given, "threshold")) ||
            (last && el_json_get(given, "threshold") &&
             !el_config_file_fail(r->o, given,
                                  "the last stage's answers always stand; remove its threshold")) ||
            !el_take_number(r->o, given, "threshold", 0, 2, &stage->threshold) ||
            !el_take_number(r->o, given, "timeout", 0.001, LONGEST_SECONDS, &stage->seconds))
            return NULL;
        stage->node = find(r, given, "decider");
        node = stage->node ? node : NULL;
    }
    return node;
}

static el_node *read_remote(const reader *r, const char *name, const el_json *entry)
{
    el_remote_settings s = {0};
    if (!el_require(r->o, entry, "url") || !el_take_text(r->o, entry, "url", &s.url) ||
        !el_take_text(r->o, entry, "model", &s.model) ||
        !el_take_text(r->o, entry, "key_env", &s.key_variable) ||
        !el_take_count(r->o, entry, "concurrency", 1024, &s.concurrency) ||
        !el_take_number(r->o, entry, "timeout", 0.001, LONGEST_SECONDS, &s.seconds) ||
        !el_take_flag(r->o, entry, "joint", &s.joint))
        return NULL;
    return or_blame(r, el_remote_node(r->d, name, s), el_json_get(entry, "url"));
}

static el_node *read_model(const reader *r, const char *name, const el_json *entry)
{
    const char *model = NULL;
    el_node *node = el_require(r->o, entry, "model") && el_take_text(r->o, entry, "model", &model)
                        ? or_blame(r, leaf(r, name, model), entry)
                        : NULL;
    for (size_t i = 0; node && i < entry->count; i++) {
        const el_str key = el_json_key(entry, i);
        const char *value = NULL;
        if (!el_is_listed(NULL, MODEL_OPTIONS, key))
            continue;
        if (!el_take_text(r->o, entry, key.data, &value))
            return NULL;
        if (value && el_is_listed(NULL, "base, mmproj", key))
            value = path_of(r, value);
        if (value && !el_set_option(node, el_str_is(key, "max_pixels") ? "max-pixels" : key.data,
                                    value, r->o->err))
            node = or_blame(r, NULL, el_json_value(entry, i));
    }
    return node;
}

static el_node *read_base(const reader *r, const char *name, const el_json *entry)
{
#define WRAPPERS ", orders, calibration"
    const el_config_file *o = r->o;
    if (el_json_get(entry, "cascade"))
        return el_expect_keys(o, entry, name, "cascade" WRAPPERS)
                   ? read_cascade(r, name, el_json_get(entry, "cascade"))
                   : NULL;
    if (el_json_get(entry, "url"))
        return el_expect_keys(o, entry, name, "url, model, " REMOTE_OPTIONS WRAPPERS)
                   ? read_remote(r, name, entry)
                   : NULL;
    if (el_json_get(entry, "decider"))
        return el_expect_keys(o, entry, name, "decider" WRAPPERS) ? find(r, entry, "decider")
                                                                  : NULL;
    return el_expect_keys(o, entry, name, "model, url, cascade, decider, " MODEL_OPTIONS WRAPPERS)
               ? read_model(r, name, entry)
               : NULL;
}

static el_node *read_own(const reader *r, const char *name, const el_json *entry)
{
    const char *calibration = NULL;
    size_t orders = 1;
    if (entry->type == EL_JSON_STRING)
        return or_blame(r, leaf(r, name, entry->text), entry);
    el_node *node = read_base(r, name, entry);
    if (!node || !el_take_count(r->o, entry, "orders", EL_MAX_ORDERS, &orders) ||
        !el_take_text(r->o, entry, "calibration", &calibration))
        return NULL;
    if (orders > 1)
        node = el_average_node(r->d, name, node, orders);
    if (node && calibration) {
        const char *path = path_of(r, calibration);
        node = or_blame(r, path ? el_calibrated_node(r->d, name, node, path) : NULL,
                        el_json_get(entry, "calibration"));
    }
    return node;
}

static el_node *read_attached(const reader *r, const char *name, const el_json *entry)
{
    el_remote_settings s = {0};
    if (!el_require(r->o, entry, "endpoint") || !el_take_text(r->o, entry, "endpoint", &s.url) ||
        !el_take_text(r->o, entry, "artifact", &s.model) ||
        !el_take_text(r->o, entry, "model", &s.model) ||
        !el_take_text(r->o, el_json_get(entry, "auth"), "api_key_env", &s.key_variable) ||
        !el_take_number(r->o, entry, "timeout_ms", 1, 1000 * LONGEST_SECONDS, &s.seconds))
        return NULL;
    s.seconds /= 1000;
    s.concurrency = 8;
    return or_blame(r, el_remote_node(r->d, name, s), el_json_get(entry, "endpoint"));
}

/* The router names the settings that go unused. */
static el_node *read_deployment(const reader *r, const char *name, const el_json *entry)
{
    size_t provider = 0;
    if (!el_expect(r->o, entry, EL_JSON_OBJECT, name) ||
        !el_take_word(r->o, entry, "provider", "model_runtime, systemone", &provider))
        return NULL;
    if (provider || el_json_get(entry, "endpoint"))
        return read_attached(r, name, entry);
    const char *artifact = NULL, *revision = NULL;
    if (!el_require(r->o, entry, "artifact") || !el_take_text(r->o, entry, "artifact", &artifact) ||
        !el_take_text(r->o, entry, "revision", &revision))
        return NULL;
    artifact = revision ? el_arena_format(&r->o->arena, "%s@%s", artifact, revision) : artifact;
    return artifact || el_fail_memory(r->o->err) ? or_blame(r, leaf(r, name, artifact), entry)
                                                 : NULL;
}

static el_node *read_entry(const reader *r, size_t index)
{
    const char *name = el_json_key(r->entries, index).data;
    if (r->nodes[index])
        return r->nodes[index];
    if (r->begun[index]) {
        (void)el_config_file_fail(r->o, &r->entries->items[2 * index],
                                  "the decider \"%s\" is a part of itself", name);
        return NULL;
    }
    r->begun[index] = true;
    r->nodes[index] =
        (r->foreign ? read_deployment : read_own)(r, name, el_json_value(r->entries, index));
    return r->nodes[index];
}

el_node *el_read_deciders(eligo_decider *d, const char *name)
{
    el_config_file *o = &d->config;
    reader r = {d, o, el_config_deciders(o->root), el_is_vllm_config(o->root)};
    const size_t count = el_json_size(r.entries, EL_JSON_OBJECT);
    el_node *found = NULL;
    r.nodes = el_config_file_new(o, count, sizeof(el_node *));
    r.begun = r.nodes ? el_config_file_new(o, count, sizeof(bool)) : NULL;
    if (!r.begun || !el_expect(o, o->root, EL_JSON_OBJECT, "the file") ||
        !el_expect(o, r.entries, EL_JSON_OBJECT, "deciders") ||
        (!r.foreign && !el_check_version(o, o->root, VERSION)))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const bool wanted = el_str_is(el_json_key(r.entries, i), name);
        if (r.foreign &&
            !wanted) /* it may be a model of another kind, which no signal of ours uses */
            continue;
        if (!read_entry(&r, i))
            return NULL;
        found = wanted ? r.nodes[i] : found;
    }
    if (found)
        return found;
    return el_is_url(name) ? el_remote_node(d, NULL, (el_remote_settings){name})
                           : el_model_node(d, NULL, name);
}
