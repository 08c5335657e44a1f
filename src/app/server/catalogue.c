#include "app/server/catalogue.h"

#include <string.h>

#include "app/server/model_names.h"
#include "app/server/redact.h"
#include "app/terminal/output.h"
#include "base/gguf_names.h"
#include "base/model_folder.h"
#include "base/store.h"
#include "kit/common/config.h"
#include "kit/common/errors.h"
#include "kit/common/learned.h"
#include "protocol/identity.h"

typedef struct {
    sv_catalogue *catalogue;
    cli_session *session;
    const char *folder; /* that is being listed */
    const char *name;   /* of that folder, if it is inside --models-dir */
} reader;

sv_model *sv_catalogue_given(const sv_catalogue *c, const char *name)
{
    for (size_t i = 0; i < c->count; i++)
        if (strcmp(c->models[i].given, name) == 0)
            return &c->models[i];
    return NULL;
}

static bool set(eligo_options *options, const char *key, const char *value, el_error *err)
{
    eligo_error *error = NULL;
    return !value || el_check(eligo_options_set(options, key, value, &error), &error, err);
}

bool sv_options_for(eligo_options **options, const sv_model *model, const eligo_options *common,
                    el_error *err)
{
    *options = eligo_options_new(common);
    return (*options || el_fail_memory(err)) && set(*options, "name", model->name, err) &&
           set(*options, "mmproj", model->projector, err) &&
           set(*options, "family", model->family, err) && set(*options, "base", model->base, err) &&
           set(*options, "readout", model->readout, err) &&
           set(*options, "calibration", model->calibration, err);
}

/* ---- Descriptions ---- */

static bool inspect(el_description *d, const sv_model *model, const cli_session *session,
                    eligo_fetch fetch, el_arena *arena, el_error *err)
{
    eligo_options *options;
    const bool ok = sv_options_for(&options, model, session->options, err) &&
                    el_inspect_decider(d, session->hub, model->path, options, fetch, arena, err);
    eligo_options_free(options);
    return ok;
}

/* One that says nothing new is dropped, so that loading does not make the arena grow. */
static bool keep_description(sv_catalogue *c, sv_model *model, const el_description *d,
                             el_error *err)
{
    const el_description *old = model->description;
    if (old && el_identity(old) == el_identity(d) && old->memory_bytes == d->memory_bytes &&
        old->file_bytes == d->file_bytes && old->context == d->context)
        return true;
    el_description *copy = el_arena_new(&c->arena, 1, sizeof *copy);
    if (!(copy || el_fail_memory(err)) || !el_description_copy(copy, d, &c->arena, err))
        return false;
    model->description = copy;
    return true;
}

static bool describe(sv_catalogue *c, sv_model *model, const cli_session *session,
                     eligo_fetch fetch, el_error *err)
{
    el_description d;
    el_arena arena = {0};
    const bool ok =
        inspect(&d, model, session, fetch, &arena, err) && keep_description(c, model, &d, err);
    el_arena_free(&arena);
    return ok;
}

bool sv_describe_again(sv_catalogue *c, sv_model *model, const cli_session *session, el_error *err)
{
    return describe(c, model, session, ELIGO_FETCH_NEVER, err);
}

bool sv_describe_as_opened(sv_catalogue *c, sv_model *model, const eligo_decider *decider,
                           el_error *err)
{
    el_description d;
    el_arena arena = {0};
    const bool ok =
        el_description_of_decider(&d, decider, &arena, err) && keep_description(c, model, &d, err);
    el_arena_free(&arena);
    return ok;
}

/* ---- Building the list ---- */

/* A model is opened by its path, so the settings that its short name implied are kept. What its
 * files say is not, since they may be replaced. */
static bool open_by_path(sv_model *model, el_arena *arena, el_error *err)
{
    const el_description *d = model->description;
    if (!el_str_starts(el_str_of(model->given), d->path) && !el_path_is_regular(model->given)) {
        model->family = d->family;
        model->readout = strcmp(d->family, "chat") == 0 ? d->readout : NULL;
    }
    model->base = d->base ? el_path_absolute(d->base, arena) : NULL;
    model->path = el_path_absolute(d->path, arena);
    return (model->path && (model->base || !d->base)) || el_fail_memory(err);
}

static bool add(const reader *r, sv_model model, const char *given, el_error *err)
{
    sv_catalogue *c = r->catalogue;
    model.path = model.given = given;
    if (!describe(c, &model, r->session, r->folder ? ELIGO_FETCH_NEVER : ELIGO_FETCH_MISSING, err))
        return false;
    const el_description *d = model.description;
    const bool configured = el_json_get(el_config_deciders(r->session->config.root), given);
    if (!model.name && d->path && !configured)
        model.repository = sv_repository_of(d->path, &c->arena);
    sv_pseudonym space;
    model.name = el_arena_copy(&c->arena, el_str_of(sv_public_name(d->name, &space)));
    if (!model.name)
        return el_fail_memory(err);
    if (strcmp(model.name, d->name) != 0) {
        model.url = d->name;
        cli_say("%s is served as %s", model.url, model.name);
    }
    model.files = sv_stamp_files(d);
    if (d->kind == EL_LOCAL_MODEL && !configured && !open_by_path(&model, &c->arena, err))
        return false;
    if (sv_catalogue_named(c, el_str_of(model.name)))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "two models are named \"%s\"; give each an --alias",
                       model.name);
    if (!el_reserve(&c->models, &c->capacity, c->count + 1, sizeof model))
        return el_fail_memory(err);
    c->models[c->count++] = model;
    return true;
}

/* --mmproj, --family, --base and --calibration apply to the first model only. */
static bool add_named(const reader *r, const char *given, const cli_args *args, size_t index,
                      el_error *err)
{
    const char *aliases = cli_nth_value(args, "alias", index);
    el_str rest = el_str_of(aliases ? aliases : "");
    const el_str first = el_str_next(&rest, ',');
    const sv_model model = {.name = first.size ? el_arena_copy(&r->catalogue->arena, first) : NULL,
                            .aliases = rest.data,
                            .projector = index ? NULL : cli_value(args, "mmproj"),
                            .family = index ? NULL : cli_value(args, "family"),
                            .base = index ? NULL : cli_value(args, "base"),
                            .calibration = index ? NULL : cli_value(args, "calibration")};
    return add(r, model, given, err);
}

/* Whether the file is a shard of a split GGUF model, other than the first. */
static bool is_later_shard(const char *name)
{
    const el_str stem = el_path_model_name(name);
    return stem.size + strlen(".gguf") < strlen(name) &&
           !el_str_starts(el_str_of(name + stem.size), "-00001-");
}

/* Adds an entry of --models-dir: learned heads, a GGUF file, a model's folder, or a folder with a
 * GGUF file, in which case the model is named after the folder. */
static bool add_entry(void *context, const char *entry, el_error *err)
{
    const reader *r = context;
    el_arena *arena = &r->catalogue->arena;
    const char *path = el_arena_format(arena, "%s/%s", r->folder, entry);
    if (!path)
        return el_fail_memory(err);
    const bool file = el_path_has_ending(entry, EL_LEARNED_ENDING) ||
                      (el_str_ends(el_str_of(entry), ".gguf") && !el_path_is_projector(entry) &&
                       !is_later_shard(entry));
    if (*entry == '.')
        return true;
    if (!file && !el_is_model_folder(path)) {
        reader inner = {
            .catalogue = r->catalogue, .session = r->session, .folder = path, .name = entry};
        return r->name || el_path_stat(path, NULL) != EL_PATH_FOLDER ||
               el_walk(path, false, add_entry, &inner, err);
    }
    const bool first = r->name && !sv_catalogue_named(r->catalogue, el_str_of(r->name));
    const char *name = first ? el_arena_copy(arena, el_str_of(r->name)) : NULL;
    if (!add(r, (sv_model){.name = name, .aliases = ""}, path, err))
        cli_say("%s is left out: %s", entry, err->message);
    return true;
}

static bool add_folder(reader *r, const char *folder, el_error *err)
{
    if (el_path_stat(folder, NULL) != EL_PATH_FOLDER)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--models-dir: %s is no folder", folder);
    r->folder = el_path_absolute(folder, &r->catalogue->arena);
    return (r->folder || el_fail_memory(err)) && el_walk(r->folder, false, add_entry, r, err) &&
           (r->catalogue->count ||
            el_fail(err, ELIGO_ERR_ARGUMENT, "%s holds no model that can be served", folder));
}

static bool add_configured(const reader *r, const rt_routes *routes, el_error *err)
{
    const el_json *deciders = el_json_get(r->session->config.root, "deciders");
    const size_t count = el_json_size(deciders, EL_JSON_OBJECT);
    for (size_t i = 0; i < count + eligo_questions_count(routes->question_set); i++) {
        const rt_signal *signal = i < count ? NULL : &routes->signals[i - count];
        const char *name = signal ? signal->decider : el_json_key(deciders, i).data;
        if (signal && !routes->used[i - count])
            continue;
        if (!sv_catalogue_given(r->catalogue, name) &&
            !add(r, (sv_model){.aliases = ""}, name, err)) {
            if (!el_str_starts(el_str_of(err->message), r->session->config.path))
                el_config_file_blame(&r->session->config,
                                     signal ? signal->source : &deciders->items[2 * i]);
            return false;
        }
        sv_catalogue_given(r->catalogue, name)->load_requested |= signal != NULL;
    }
    return true;
}

bool sv_catalogue_read(sv_catalogue *catalogue, cli_session *session, const cli_args *args,
                       const rt_routes *routes, el_error *err)
{
    const char *folder = cli_value(args, "models-dir");
    const char *given = folder || routes->backend_count ? cli_value(args, "model") : session->model;
    reader r = {.catalogue = catalogue, .session = session};
    size_t count = 0;
    bool has_first_model_option = false; /* one that applies to the first model only */
    eligo_options *common = eligo_options_new(NULL);
    bool ok = common || el_fail_memory(err);
    for (const cli_flag *flag = cli_option_flags; ok && flag->name; flag++) {
        const el_str name = el_str_of(flag->name);
        if (el_is_listed(NULL, "mmproj, family, base, calibration", name))
            has_first_model_option |= cli_value(args, flag->name) != NULL;
        else
            ok = set(common, flag->name, cli_value(args, flag->name), err);
    }
    eligo_options_free(session->options);
    session->options = common;

    for (; ok && given; given = cli_nth_value(args, "model", ++count))
        ok = add_named(&r, given, args, count, err);
    if (ok && (cli_nth_value(args, "alias", count) || (has_first_model_option && !count)))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "each --alias, --mmproj, --family, --base or --calibration needs a model of "
                       "its own, given with -m");
    return ok && add_configured(&r, routes, err) && (!folder || add_folder(&r, folder, err));
}

void sv_catalogue_free(sv_catalogue *catalogue)
{
    free(catalogue->models);
    el_arena_free(&catalogue->arena);
}
