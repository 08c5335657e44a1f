/* Finding a model's files. */
#include "engine/weights/checkpoint.h"

#include <inttypes.h>
#include <stdio.h>

static bool check_start(el_str content, el_error *err)
{
    if (!content.size)
        return el_fail(err, ELIGO_ERR_FORMAT, "the file is empty; download it again");
    if (el_str_starts(content, "version https://git-lfs"))
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "this is a Git LFS pointer, not the file itself; run `git lfs pull` in "
                       "that folder, or get the model with `eligo pull`");
    if (el_str_starts(content, "<!doctype") || el_str_starts(content, "<!DOCTYPE"))
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "this is a web page, not the file that it describes; get the model with "
                       "`eligo pull`");
    return true;
}

bool el_is_real_file(const el_file *file, el_error *err)
{
    char start[32];
    const size_t size = el_min(sizeof start, file->size);
    return el_file_read(file, start, 0, size, err) &&
           (check_start((el_str){start, size}, err) || el_fail_in(err, "%s", file->path));
}

bool el_checkpoint_add_file(el_checkpoint *checkpoint, const char *path, el_file **file,
                            el_error *err)
{
    if (!el_reserve(&checkpoint->files, &checkpoint->file_capacity, checkpoint->file_count + 1,
                    sizeof(el_file *)))
        return el_fail_memory(err);
    if (!el_file_open_unmapped(file, path, err))
        return false;
    checkpoint->files[checkpoint->file_count++] = *file;
    return el_is_real_file(*file, err);
}

/* ---- GGUF ---- */

static bool add_gguf(el_checkpoint *checkpoint, const char *path, const el_json **metadata,
                     el_error *err)
{
    el_file *file;
    return el_checkpoint_add_file(checkpoint, path, &file, err) &&
           (el_read_gguf(checkpoint, file, metadata, err) || el_fail_in(err, "%s", path));
}

/* Adds all parts of a split GGUF except `have`. They are named like "model-00002-of-00003.gguf". */
static bool add_other_parts(el_checkpoint *checkpoint, uint64_t have, uint64_t count, el_error *err)
{
    const el_str given = el_str_of(checkpoint->path);
    char ending[64];
    const int size =
        snprintf(ending, sizeof ending, "-%05" PRIu64 "-of-%05" PRIu64 ".gguf", have + 1, count);
    if (count > EL_MAX_SHARDS || !el_str_ends(given, ending))
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "%s: this is a part of a split model; to find the others, its name must end "
                       "in %s",
                       given.data, ending);
    el_buffer path = {0};
    bool ok = true;
    for (uint64_t part = 0; ok && part < count; part++) {
        const el_json *metadata = NULL;
        uint64_t number;
        if (part == have)
            continue;
        el_buffer_cut(&path, 0);
        el_putf(&path, "%.*s-%05" PRIu64 "-of-%05" PRIu64 ".gguf", (int)given.size - size,
                given.data, part + 1, count);
        ok = el_buffer_ok(&path, err) && add_gguf(checkpoint, path.data, &metadata, err);
        if (ok && (!el_json_unsigned(el_json_get(metadata, "split.no"), &number) || number != part))
            ok = el_fail(err, ELIGO_ERR_FORMAT, "%s: this is not the part that its name says",
                         path.data);
        if (part == 0)
            checkpoint->settings = metadata;
    }
    el_buffer_free(&path);
    return ok;
}

static bool open_gguf(el_checkpoint *checkpoint, el_error *err)
{
    uint64_t part, count;
    checkpoint->gguf = true;
    if (!add_gguf(checkpoint, checkpoint->path, &checkpoint->settings, err))
        return false;
    el_json_unsigned(el_json_get(checkpoint->settings, "split.no"), &part);
    el_json_unsigned(el_json_get(checkpoint->settings, "split.count"), &count);
    return count <= 1 || add_other_parts(checkpoint, part, count, err);
}

const el_json *el_architecture_setting(const el_checkpoint *checkpoint, const char *key)
{
    const el_str prefix = el_json_str(el_json_get(checkpoint->settings, "general.architecture"));
    char name[256];
    snprintf(name, sizeof name, "%.*s.%s", EL_SHOW(prefix), key);
    return el_json_get(checkpoint->settings, name);
}

/* ---- Either ---- */

static int by_name(const void *a, const void *b)
{
    return el_str_compare(((const el_tensor *)a)->name, ((const el_tensor *)b)->name);
}

static bool sort_tensors(el_checkpoint *checkpoint, el_error *err)
{
    el_tensor *tensors = checkpoint->tensors;
    if (tensors)
        qsort(tensors, checkpoint->tensor_count, sizeof *tensors, by_name);
    for (size_t i = 1; tensors && i < checkpoint->tensor_count; i++)
        if (by_name(&tensors[i - 1], &tensors[i]) == 0)
            return el_fail(err, ELIGO_ERR_FORMAT, "%s: tensor \"%.*s\" is there twice",
                           tensors[i].file->path, EL_SHOW(tensors[i].name));
    return true;
}

static bool open_files(el_checkpoint *checkpoint, const char *path, const char *base,
                       bool headers_only, el_error *err)
{
    const el_str name = el_path_name(path);
    const el_path_kind kind = el_path_stat(path, NULL);
    const bool inside = kind == EL_PATH_FILE && el_str_ends(name, ".safetensors");
    el_str place = el_str_of(path);
    if (inside)
        place = name.data > path ? (el_str){path, (size_t)(name.data - path)} : el_str_of(".");
    while (place.size > 1 && el_str_ends(place, "/"))
        place.size--;
    *checkpoint = (el_checkpoint){.path = el_copy(place), .headers_only = headers_only};
    if (!checkpoint->path)
        return el_fail_memory(err);
    if (el_str_ends(name, ".mlpackage") || el_str_ends(name, ".mlmodelc") ||
        el_str_ends(name, ".mlmodel"))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "%s: Core ML models are not supported; use the model's GGUF file or its "
                       "original safetensors folder",
                       path);
    return (inside || kind == EL_PATH_FOLDER ? el_read_folder(checkpoint, base, err)
                                             : open_gguf(checkpoint, err)) &&
           sort_tensors(checkpoint, err) &&
           (el_join_mlx_tensors(checkpoint, err) || el_fail_in(err, "%s", checkpoint->path));
}

bool el_checkpoint_open(el_checkpoint *checkpoint, const char *path, const char *base,
                        el_error *err)
{
    return open_files(checkpoint, path, base, false, err);
}

bool el_checkpoint_open_headers(el_checkpoint *checkpoint, const char *path, el_error *err)
{
    return open_files(checkpoint, path, NULL, true, err);
}

void el_checkpoint_drop_settings(el_checkpoint *checkpoint)
{
    el_arena_free(&checkpoint->settings_arena);
    checkpoint->settings = checkpoint->adapter = checkpoint->package = NULL;
}

void el_checkpoint_close(el_checkpoint *checkpoint)
{
    el_checkpoint_drop_settings(checkpoint);
    el_arena_free(&checkpoint->names);
    for (size_t i = 0; i < checkpoint->file_count; i++)
        el_file_close(checkpoint->files[i]);
    free(checkpoint->files);
    free(checkpoint->tensors);
    free(checkpoint->path);
    *checkpoint = (el_checkpoint){0};
}
