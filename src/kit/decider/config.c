/* The deciders that a configuration file names: our "deciders", or vllm-sr's deployments. */
#include "kit/common/config.h"
#include "base/file.h"
#include "base/map.h"
#include "kit/common/learned.h"
#include "kit/common/orders.h"
#include "kit/decider/decider.h"

#define MODEL_OPTIONS "precision, confidence, readout, family, base, mmproj, max_pixels, context"
#define REMOTE_OPTIONS "key_env, concurrency, timeout, joint"

enum {
    VERSION = 1,
    MAX_SECONDS = 86400,
    MAX_LEVELS = 20, /* of entries; each adds up to six levels to a description's JSON */
    MAX_REQUESTS = 10000
};

typedef struct {
    el_node *node; /* NULL until it is read */
    bool visited;  /* to detect cycles */
    size_t levels; /* of the entries below it */
} entry_state;

typedef struct {
    eligo_decider *d;
    el_config_file *file;
    const el_json *entries;
    bool is_vllm;
    el_map names;        /* to the entries' places */
    entry_state *states; /* one for each entry */

    entry_state *current; /* the entry that is being read, or NULL */
    size_t level;         /* its level, from 1 */
} reader;

static el_node *read_entry(const reader *r, size_t index);

static el_node *or_blame(const reader *r, el_node *node, const el_json *value)
{
    if (!node && r->file->err->status != ELIGO_ERR_MEMORY)
        el_config_file_blame(r->file, value);
    return node;
}

/* Deciders that share parts multiply, so a few lines could ask for any amount of memory or work.
 * `rounds` is how often the node asks each inner one. */
static el_node *within_limits(const reader *r, el_node *node, size_t rounds, const el_json *value)
{
    if (!node)
        return NULL;
    node->requests = 0;
    for (const el_stage *s = node->inner; s < node->inner + node->inner_count; s++) {
        node->parts += s->node->parts;
        node->requests += rounds * s->node->requests;
    }
    if (node->parts > EL_MAX_PARTS)
        el_error_set(r->file->err, ELIGO_ERR_ARGUMENT,
                     "%s has over %d parts, with a shared one counted at each use", node->name,
                     EL_MAX_PARTS);
    else if (node->requests > MAX_REQUESTS)
        el_error_set(r->file->err, ELIGO_ERR_ARGUMENT,
                     "%s could make over %d requests of one, since nested orders multiply",
                     node->name, MAX_REQUESTS);
    else
        return node;
    return or_blame(r, NULL, value);
}

static const char *path_of(const reader *r, const char *given)
{
    const char *path = el_path_beside(r->file->path, given, &r->file->arena);
    if (!path)
        (void)el_fail_memory(r->file->err);
    return path;
}

static el_node *leaf_node(const reader *r, const char *name, const char *given)
{
    if (el_is_url(given))
        return el_remote_node(r->d, name, (el_remote_settings){.url = given});
    const char *path = path_of(r, given);
    el_name parsed;
    if (!path)
        return NULL;
    if (el_path_stat(path, NULL) != EL_PATH_MISSING || el_path_has_ending(path, EL_LEARNED_ENDING))
        return el_model_node(r->d, name, path);
    if (!el_name_parse(&parsed, given, &r->file->arena, r->file->err))
        return NULL;
    return el_model_node(r->d, name, *given == '.' ? path : given);
}

/* Resolves a member that names another entry, a URL or a model. Any other name is taken for a
 * typo. */
static el_node *read_reference(const reader *r, const el_json *object, const char *key)
{
    const el_json *given = el_json_get(object, key);
    const char *name = NULL;
    if (!el_require(r->file, object, key) || !el_take_text(r->file, object, key, &name))
        return NULL;
    const size_t index = el_map_get(&r->names, el_str_of(name));
    if (index != SIZE_MAX)
        return read_entry(r, index);
    const char *path = path_of(r, name);
    el_name parsed;
    if (path && !el_is_url(name) && el_path_stat(path, NULL) == EL_PATH_MISSING &&
        !el_name_parse(&parsed, name, &r->file->arena, r->file->err)) {
        el_refuse_name(r->file, given, "decider or model", el_list_keys(r->file, r->entries));
        return NULL;
    }
    return path ? or_blame(r, leaf_node(r, NULL, name), given) : NULL;
}

static el_node *read_cascade(const reader *r, const char *name, const el_json *stages)
{
    const size_t count = el_json_size(stages, EL_JSON_ARRAY);
    if (count < 2) {
        (void)el_config_file_fail(
            r->file, stages,
            "a cascade is a list of two or more stages, such as \"- {decider: "
            "d3-lite, threshold: 0.8}\"");
        return NULL;
    }
    el_node *node = el_cascade_node(r->d, name, count);
    for (size_t i = 0; node && i < count; i++) {
        const el_json *given = &stages->items[i];
        el_stage *stage = &node->inner[i];
        const bool last = i + 1 == count;
        if (!el_expect_keys(r->file, given, "a stage", "decider, threshold, timeout") ||
            (!last && !el_require(r->file, given, "threshold")))
            return NULL;
        if (last && el_json_get(given, "threshold")) {
            (void)el_config_file_fail(
                r->file, given, "the last stage's answers always stand; remove its threshold");
            return NULL;
        }
        if (!el_take_number(r->file, given, "threshold", 0, 2, &stage->threshold) ||
            !el_take_number(r->file, given, "timeout", 0.001, MAX_SECONDS, &stage->seconds))
            return NULL;
        stage->node = read_reference(r, given, "decider");
        if (!stage->node)
            return NULL;
    }
    return within_limits(r, node, 1, stages);
}

static el_node *read_remote(const reader *r, const char *name, const el_json *entry)
{
    el_remote_settings s = {0};
    if (!el_require(r->file, entry, "url") || !el_take_text(r->file, entry, "url", &s.url) ||
        !el_take_text(r->file, entry, "model", &s.model) ||
        !el_take_text(r->file, entry, "key_env", &s.key_variable) ||
        !el_take_count(r->file, entry, "concurrency", 1024, &s.concurrency) ||
        !el_take_number(r->file, entry, "timeout", 0.001, MAX_SECONDS, &s.seconds) ||
        !el_take_flag(r->file, entry, "joint", &s.joint))
        return NULL;
    return or_blame(r, el_remote_node(r->d, name, s), el_json_get(entry, "url"));
}

static el_node *read_model(const reader *r, const char *name, const el_json *entry)
{
    const char *model = NULL;
    if (!el_require(r->file, entry, "model") || !el_take_text(r->file, entry, "model", &model))
        return NULL;
    el_node *node = or_blame(r, leaf_node(r, name, model), entry);
    for (size_t i = 0; node && i < entry->count; i++) {
        const el_str key = el_json_key(entry, i);
        const char *value = NULL;
        if (!el_is_listed(NULL, MODEL_OPTIONS, key))
            continue;
        if (!el_take_text(r->file, entry, key.data, &value))
            return NULL;
        if (!value)
            continue;
        if (el_is_listed(NULL, "base, mmproj", key))
            value = path_of(r, value);
        el_node *local = node->kind->is == EL_LEARNED ? node->inner->node : node;
        if (!value || !el_set_option(local, el_str_is(key, "max_pixels") ? "max-pixels" : key.data,
                                     value, r->file->err))
            node = or_blame(r, NULL, el_json_value(entry, i));
    }
    return node;
}

static el_node *read_base(const reader *r, const char *name, const el_json *entry)
{
#define WRAPPERS ", orders, calibration"
    const el_config_file *file = r->file;
    if (el_json_get(entry, "cascade"))
        return el_expect_keys(file, entry, name, "cascade" WRAPPERS)
                   ? read_cascade(r, name, el_json_get(entry, "cascade"))
                   : NULL;
    if (el_json_get(entry, "url"))
        return el_expect_keys(file, entry, name, "url, model, " REMOTE_OPTIONS WRAPPERS)
                   ? read_remote(r, name, entry)
                   : NULL;
    if (el_json_get(entry, "decider"))
        return el_expect_keys(file, entry, name, "decider" WRAPPERS)
                   ? read_reference(r, entry, "decider")
                   : NULL;
    return el_expect_keys(file, entry, name,
                          "model, url, cascade, decider, " MODEL_OPTIONS WRAPPERS)
               ? read_model(r, name, entry)
               : NULL;
}

static el_node *read_decider(const reader *r, const char *name, const el_json *entry)
{
    const char *calibration = NULL;
    size_t orders = 1;
    if (entry->type == EL_JSON_STRING)
        return or_blame(r, leaf_node(r, name, entry->text), entry);
    el_node *node = read_base(r, name, entry);
    if (!node || !el_take_count(r->file, entry, "orders", EL_MAX_ORDERS, &orders) ||
        !el_take_text(r->file, entry, "calibration", &calibration))
        return NULL;
    if (orders > 1)
        node = within_limits(r, el_average_node(r->d, name, node, orders), orders, entry);
    if (node && calibration) {
        const char *path = path_of(r, calibration);
        node = or_blame(r, path ? el_calibrated_node(r->d, name, node, path) : NULL,
                        el_json_get(entry, "calibration"));
        node = within_limits(r, node, 1, entry);
    }
    return node;
}

static el_node *read_remote_deployment(const reader *r, const char *name, const el_json *entry)
{
    el_remote_settings s = {0};
    if (!el_require(r->file, entry, "endpoint") ||
        !el_take_text(r->file, entry, "endpoint", &s.url) ||
        !el_take_text(r->file, entry, "artifact", &s.model) ||
        !el_take_text(r->file, entry, "model", &s.model) ||
        !el_take_text(r->file, el_json_get(entry, "auth"), "api_key_env", &s.key_variable) ||
        !el_take_number(r->file, entry, "timeout_ms", 1, 1000 * MAX_SECONDS, &s.seconds))
        return NULL;
    s.seconds /= 1000;
    if (!eligo_options_get(r->d->options, "concurrency"))
        s.concurrency = 8;
    return or_blame(r, el_remote_node(r->d, name, s), el_json_get(entry, "endpoint"));
}

/* Reads a vllm-sr deployment. Unknown settings are not refused here: the router reports those that
 * go unused. */
static el_node *read_deployment(const reader *r, const char *name, const el_json *entry)
{
    size_t provider = 0;
    if (!el_expect(r->file, entry, EL_JSON_OBJECT, name) ||
        !el_take_word(r->file, entry, "provider", "model_runtime, systemone", &provider))
        return NULL;
    if (provider || el_json_get(entry, "endpoint"))
        return read_remote_deployment(r, name, entry);
    const char *artifact = NULL, *revision = NULL;
    if (!el_require(r->file, entry, "artifact") ||
        !el_take_text(r->file, entry, "artifact", &artifact) ||
        !el_take_text(r->file, entry, "revision", &revision))
        return NULL;
    if (revision)
        artifact = el_arena_format(&r->file->arena, "%s@%s", artifact, revision);
    if (!artifact) {
        (void)el_fail_memory(r->file->err);
        return NULL;
    }
    return or_blame(r, leaf_node(r, name, artifact), entry);
}

static el_node *read_entry(const reader *r, size_t index)
{
    const el_json *key = &r->entries->items[2 * index], *entry = el_json_value(r->entries, index);
    entry_state *state = &r->states[index];
    if (state->visited && !state->node) {
        (void)el_config_file_fail(r->file, key, "the decider \"%s\" is a part of itself",
                                  key->text);
        return NULL;
    }
    if (r->level + 1 + state->levels > MAX_LEVELS) {
        (void)el_config_file_fail(r->file, key, "deciders are nested more than %d levels deep",
                                  MAX_LEVELS);
        return NULL;
    }
    if (!state->visited) {
        reader inner = *r;
        inner.current = state;
        inner.level++;
        state->visited = true;
        state->node = r->is_vllm ? read_deployment(&inner, key->text, entry)
                                 : read_decider(&inner, key->text, entry);
    }
    if (r->current)
        r->current->levels = el_max(r->current->levels, state->levels + 1);
    return state->node;
}

/* *found is the entry called `name`, if there is one. */
static bool read_entries(el_node **found, reader *r, const char *name)
{
    const size_t count = el_json_size(r->entries, EL_JSON_OBJECT);
    r->states = el_config_file_new(r->file, count, sizeof *r->states);
    if (!r->states)
        return false;
    for (size_t i = 0; i < count; i++)
        if (el_map_add(&r->names, el_json_key(r->entries, i), i) == SIZE_MAX)
            return el_fail_memory(r->file->err);
    const size_t wanted = el_map_get(&r->names, el_str_of(name));
    /* vllm-sr's other deployments may be models of other kinds, which we never use. */
    for (size_t i = 0; i < count; i++)
        if ((!r->is_vllm || i == wanted) && !read_entry(r, i))
            return false;
    *found = wanted < count ? r->states[wanted].node : NULL;
    return true;
}

el_node *el_read_deciders(eligo_decider *d, const char *name)
{
    el_config_file *file = &d->config;
    reader r = {.d = d,
                .file = file,
                .entries = el_config_deciders(file->root),
                .is_vllm = el_is_vllm_config(file->root)};
    el_node *found = NULL;
    const bool ok = el_expect(file, file->root, EL_JSON_OBJECT, "the file") &&
                    el_expect(file, r.entries, EL_JSON_OBJECT, "deciders") &&
                    (r.is_vllm || el_check_version(file, file->root, VERSION)) &&
                    read_entries(&found, &r, name);
    el_map_free(&r.names);
    if (!ok || found)
        return found;
    return el_is_url(name) ? el_remote_node(d, NULL, (el_remote_settings){.url = name})
                           : el_model_node(d, NULL, name);
}
