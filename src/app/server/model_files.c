#include "app/server/model_files.h"

#include "base/gguf_names.h"
#include "base/store.h"

static void add_file(sv_files_stamp *stamp, const char *path, bool has_weights)
{
    const el_stamp file = el_path_stamp(path);
    const uint64_t inode[] = {file.device, file.number}, content[] = {file.size, file.written};
    stamp->all = el_hash(stamp->all, &file, sizeof file);
    if (!has_weights)
        return;
    stamp->inodes = el_hash(stamp->inodes, inode, sizeof inode);
    stamp->contents = el_hash(stamp->contents, content, sizeof content);
}

typedef struct {
    sv_files_stamp *stamp;
    const char *folder;
    el_str split_model; /* if its size is not 0, only this GGUF model's parts count */
    el_arena arena;
} listing;

static void add_folder(sv_files_stamp *stamp, const char *folder, el_str split_model);

/* Other files, such as a log in the model's folder, may never stop changing. */
static bool add_entry(void *context, const char *entry, el_error *err)
{
    listing *l = context;
    const el_str name = el_str_of(entry);
    const char *path = el_arena_format(&l->arena, "%s/%s", l->folder, entry);
    if (!path)
        return el_fail_memory(err);
    if (l->split_model.size) {
        if (el_str_ends(name, ".gguf") && el_str_equal(el_path_model_name(entry), l->split_model))
            add_file(l->stamp, path, true);
    } else if (el_str_ends(name, ".safetensors")) {
        add_file(l->stamp, path, true);
    } else if (el_str_ends(name, "config.json") || el_str_ends(name, ".index.json") ||
               el_str_is(name, "tokenizer.json")) {
        add_file(l->stamp, path, false);
    } else if (el_str_is(name, "backbone")) {
        add_folder(l->stamp, path, (el_str){0});
    }
    return true;
}

/* One that cannot be read counts as empty. Loading it will say why. */
static void add_folder(sv_files_stamp *stamp, const char *folder, el_str split_model)
{
    listing l = {.stamp = stamp, .folder = folder, .split_model = split_model};
    el_walk(folder, false, add_entry, &l, &(el_error){0});
    el_arena_free(&l.arena);
}

static void add_path(sv_files_stamp *stamp, const char *path)
{
    if (!path)
        return;
    const el_str model = el_path_model_name(path);
    if (el_path_stat(path, NULL) == EL_PATH_FOLDER) {
        add_folder(stamp, path, (el_str){0});
    } else if (model.size + strlen(".gguf") < el_path_name(path).size) {
        el_arena arena = {0};
        const char *folder = el_path_beside(path, ".", &arena);
        if (folder)
            add_folder(stamp, folder, model);
        el_arena_free(&arena);
    } else {
        add_file(stamp, path, true);
    }
}

static void add_decider(sv_files_stamp *stamp, const el_description *d)
{
    add_path(stamp, d->path);
    add_path(stamp, d->base);
    add_path(stamp, d->mmproj);
    for (size_t i = 0; i < d->inner_count; i++)
        add_decider(stamp, &d->inner[i]);
}

sv_files_stamp sv_stamp_files(const el_description *decider)
{
    sv_files_stamp stamp = {
        .inodes = EL_HASH_START, .contents = EL_HASH_START, .all = EL_HASH_START};
    add_decider(&stamp, decider);
    return stamp;
}

/* The parts of a split model differ only after the model's name. */
static bool names_path(const char *message, const char *path)
{
    if (!path)
        return false;
    const el_str model = el_path_model_name(path);
    return el_find(message, strlen(message), path, (size_t)(model.data - path) + model.size);
}

bool sv_names_a_file(const el_description *d, const char *message)
{
    bool found = names_path(message, d->path) || names_path(message, d->base) ||
                 names_path(message, d->mmproj);
    for (size_t i = 0; i < d->inner_count && !found; i++)
        found = sv_names_a_file(&d->inner[i], message);
    return found;
}
