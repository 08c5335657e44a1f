#include "app/server/model_names.h"

#include "base/file.h"

static bool has_name(const sv_model *model, el_str name)
{
    bool found = el_str_is(name, model->name) || (model->url && el_str_is(name, model->url));
    for (el_str rest = el_str_of(model->aliases); rest.size && !found;)
        found = el_str_equal(el_str_next(&rest, ','), name);
    return found;
}

sv_model *sv_catalogue_named(const sv_catalogue *c, el_str name)
{
    for (size_t i = 0; i < c->count; i++)
        if (has_name(&c->models[i], name))
            return &c->models[i];
    return NULL;
}

const char *sv_repository_of(const char *path, el_arena *arena)
{
    const char *folder = strstr(path, "models--");
    const char *owner = folder ? folder + strlen("models--") : "";
    const char *mark = strstr(owner, "--"), *end = strstr(owner, "/snapshots/");
    if (!mark || !end || end < mark)
        return NULL;
    const char *name = mark + strlen("--");
    return el_arena_format(arena, "%.*s/%.*s", (int)(mark - owner), owner, (int)(end - name), name);
}

/* ---- Other spellings ---- */

typedef struct {
    el_str stem, type;
} spelling;

/* "vllm-sr/d3-mini" and "ggml-org/vllm-d3-mini-GGUF:Q8_0" both have the stem "d3-mini". Any other
 * owner stays in the stem, since a model of that name from them is another model. */
static spelling spelling_of(el_str name)
{
    static const char *const publishers[] = {"vllm-sr/", "ggml-org/vllm-", "ggml-org/"};
    el_str stem = el_str_next(&name, ':');
    for (size_t i = 0; i < EL_COUNT(publishers); i++) {
        const size_t size = strlen(publishers[i]);
        if (!el_str_starts(stem, publishers[i]))
            continue;
        stem = (el_str){stem.data + size, stem.size - size};
        if (el_str_ends(stem, "-GGUF"))
            stem.size -= strlen("-GGUF");
        break;
    }
    return (spelling){.stem = stem, .type = name};
}

typedef enum { NO_FIT, SAME_MODEL, SAME_TYPE_TOO } fit;

static fit fit_to(el_str served, spelling wanted, const char *weight_type)
{
    const spelling own = spelling_of(served);
    if (!own.stem.size || !el_str_equal_nocase(own.stem, wanted.stem))
        return NO_FIT;
    if (el_str_equal_nocase(own.type, wanted.type))
        return SAME_TYPE_TOO;
    return !wanted.type.size || (weight_type && el_str_is_nocase(wanted.type, weight_type))
               ? SAME_MODEL
               : NO_FIT;
}

static fit fit_of(const sv_model *model, spelling wanted)
{
    const el_description *d = model->description;
    fit best = fit_to(el_str_of(model->name), wanted, d->weight_type);
    for (el_str rest = el_str_of(model->aliases); rest.size && !best;)
        best = fit_to(el_str_next(&rest, ','), wanted, d->weight_type);
    if (!best && model->repository && fit_to(el_str_of(model->repository), wanted, d->weight_type))
        best = SAME_MODEL;
    return best;
}

/* NULL if two fit equally well. */
static sv_model *find_by_spelling(const sv_catalogue *c, el_str name)
{
    const spelling wanted = spelling_of(name);
    sv_model *found = NULL;
    fit best = NO_FIT;
    for (size_t i = 0; i < c->count; i++) {
        const fit own = fit_of(&c->models[i], wanted);
        if (own >= best)
            found = own > best ? &c->models[i] : NULL;
        if (own > best)
            best = own;
    }
    return found;
}

sv_model *sv_catalogue_find(const sv_catalogue *c, el_str name)
{
    /* Ollama's clients add a tag, and TypeSafe's send "jev-latest" or "typesafe-ai/jev". */
    const el_str untagged = {name.data,
                             name.size - (el_str_ends(name, ":latest") ? strlen(":latest") : 0)};
    const el_str last = el_path_name(name.data);
    sv_model *found = sv_catalogue_named(c, name);
    if (!found)
        found = sv_catalogue_named(c, untagged);
    if (!found && c->count &&
        (c->count == 1 || !name.size || el_str_is(last, "jev") || el_str_starts(last, "jev-")))
        return c->models;
    return found ? found : find_by_spelling(c, untagged);
}
