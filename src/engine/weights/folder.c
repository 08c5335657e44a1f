/* The files of a Hugging Face folder. */
#include <stdio.h>

#include "base/model_folder.h"
#include "engine/weights/checkpoint.h"

enum { LARGEST_SIDE_FILE = 512 << 20, LONGEST_PATH = 4352 };

typedef char el_path[LONGEST_PATH];

static bool is_in(el_path path, const char *folder, const char *name)
{
    return folder && snprintf(path, LONGEST_PATH, "%s/%s", folder, name) < LONGEST_PATH &&
           el_path_stat(path, NULL) != EL_PATH_MISSING;
}

static bool locate(el_path path, const el_checkpoint *checkpoint, const char *name)
{
    return !checkpoint->gguf &&
           (is_in(path, checkpoint->path, name) || is_in(path, checkpoint->base, name));
}

bool el_checkpoint_has(const el_checkpoint *checkpoint, const char *name)
{
    el_path path;
    return locate(path, checkpoint, name);
}

bool el_checkpoint_text(el_checkpoint *checkpoint, const char *name, const char **text,
                        el_error *err)
{
    el_buffer content = {0};
    el_path path;
    *text = NULL;
    if (!locate(path, checkpoint, name))
        return true;
    const bool ok = el_read_file(&content, path, LARGEST_SIDE_FILE, err);
    *text = ok ? el_arena_copy(&checkpoint->settings_arena, el_buffer_str(&content)) : NULL;
    el_buffer_free(&content);
    return ok && (*text || el_fail_memory(err));
}

static bool read_json(el_checkpoint *checkpoint, const char *path, const el_json **json,
                      el_error *err)
{
    el_file *file;
    el_pages text = {0};
    if (!el_file_open_unmapped(&file, path, err))
        return false;
    const bool ok = el_is_real_file(file, err) &&
                    (file->size <= LARGEST_SIDE_FILE ||
                     el_fail(err, ELIGO_ERR_FORMAT, "%s: larger than the limit of %d MiB", path,
                             LARGEST_SIDE_FILE >> 20)) &&
                    el_file_read_pages(file, &text, 0, file->size, err) &&
                    (el_json_parse(json, &checkpoint->settings_arena,
                                   (el_str){text.data, file->size}, ELIGO_ERR_FORMAT, err) ||
                     el_fail_in(err, "%s", path));
    el_pages_free(&text);
    el_file_close(file);
    return ok;
}

bool el_checkpoint_json(el_checkpoint *checkpoint, const char *name, const el_json **json,
                        el_error *err)
{
    el_path path;
    *json = NULL;
    return !locate(path, checkpoint, name) || read_json(checkpoint, path, json, err);
}

/* ---- Weights ---- */

static bool add_safetensors(el_checkpoint *checkpoint, const char *path, const char *prefix,
                            el_error *err)
{
    el_file *file;
    return el_checkpoint_add_file(checkpoint, path, &file, err) &&
           (el_read_safetensors(checkpoint, file, prefix, err) || el_fail_in(err, "%s", path));
}

static bool add_shards(el_checkpoint *checkpoint, const char *folder, const el_json *map,
                       el_error *err)
{
    for (size_t i = 0; i < el_json_size(map, EL_JSON_OBJECT); i++) {
        const el_str name = el_json_str(el_json_value(map, i));
        el_path path;
        bool found = false;
        for (size_t f = 0; f < checkpoint->file_count && !found; f++)
            found = el_str_equal(el_path_name(checkpoint->files[f]->path), name);
        if (found)
            continue;
        if (!name.size || strpbrk(name.data, "/\\") || strlen(name.data) != name.size ||
            checkpoint->file_count == EL_MAX_SHARDS)
            return el_fail(err, ELIGO_ERR_FORMAT,
                           "%s: the index names \"%.*s\", which is not a file of this folder",
                           folder, EL_SHOW(name));
        if (!is_in(path, folder, name.data))
            return el_fail(err, ELIGO_ERR_NOT_FOUND, "%s: the index names %s, which is missing",
                           folder, name.data);
        if (!add_safetensors(checkpoint, path, "", err))
            return false;
    }
    return true;
}

static bool add_backbone(el_checkpoint *checkpoint, const char *folder, el_error *err)
{
    const el_json *index = NULL;
    el_path path;
    if (is_in(path, folder, "model.safetensors"))
        return add_safetensors(checkpoint, path, "", err);
    if ((is_in(path, folder, "model.safetensors.index.json") &&
         !read_json(checkpoint, path, &index, err)) ||
        !add_shards(checkpoint, folder, el_json_get(index, "weight_map"), err))
        return false;
    return checkpoint->file_count ||
           el_fail(err, ELIGO_ERR_NOT_FOUND,
                   "%s: the folder has neither model.safetensors nor an index of its shards "
                   "(PyTorch .bin and ONNX weights are not supported)",
                   folder);
}

/* The heads' prefixes are those of the GGUF files that keep the folders' names. */
static bool add_extras(el_checkpoint *checkpoint, el_error *err)
{
    static const char extras[][2][32] = {{"readout.safetensors", "readout."},
                                         {"joint_head.safetensors", "clef."},
                                         {"decision_head.safetensors", "decision2."}};
    el_path path;
    for (size_t i = 0; i < EL_COUNT(extras); i++)
        if (locate(path, checkpoint, extras[i][0]) &&
            !add_safetensors(checkpoint, path, extras[i][1], err))
            return false;
    if (!checkpoint->adapter)
        return true;
    if (!is_in(path, checkpoint->path, "adapter_model.safetensors"))
        return el_fail(err, ELIGO_ERR_NOT_FOUND, "%s: the folder has no adapter_model.safetensors",
                       checkpoint->path);
    return add_safetensors(checkpoint, path, "adapter.", err);
}

/* ---- The folder ---- */

static bool read_config(el_checkpoint *checkpoint, const char *folder, el_error *err)
{
    el_path path;
    if (!is_in(path, folder, "config.json") && el_checkpoint_has(checkpoint, "coreml_config.json"))
        return el_fail(
            err, ELIGO_ERR_UNSUPPORTED,
            "%s: Core ML models are not supported; use the same model's GGUF file, such as d3-lite",
            folder);
    if (!is_in(path, folder, "config.json"))
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "%s: the folder has no config.json; for a GGUF model, name the file itself",
                       folder);
    return read_json(checkpoint, path, &checkpoint->settings, err);
}

/* An adapter that lies beside whole weights has been merged into them. */
static bool find_adapter(el_checkpoint *checkpoint, const char *base, el_error *err)
{
    if (!el_checkpoint_has(checkpoint, "model.safetensors") &&
        !el_checkpoint_has(checkpoint, "model.safetensors.index.json") &&
        !el_checkpoint_json(checkpoint, "adapter_config.json", &checkpoint->adapter, err))
        return false;
    if (!checkpoint->adapter)
        return true;
    if (!base)
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "%s: this is an adapter for \"%.*s\"; give that model's folder as the option base",
            checkpoint->path,
            EL_SHOW(el_json_str(el_json_get(checkpoint->adapter, "base_model_name_or_path"))));
    checkpoint->base = el_arena_copy(&checkpoint->names, el_str_of(base));
    return checkpoint->base || el_fail_memory(err);
}

/* Laya and Julia-1 have settings of their own at the top, and the network's in encoder/. */
static bool read_encoder_package(el_checkpoint *checkpoint, el_error *err)
{
    el_path path;
    if (!is_in(path, checkpoint->path, EL_JULIA_CONFIG) &&
        !is_in(path, checkpoint->path, EL_LAYA_CONFIG))
        return true;
    if (!read_json(checkpoint, path, &checkpoint->package, err))
        return false;
    if (!el_json_is(checkpoint->package, EL_JSON_OBJECT))
        return el_fail(err, ELIGO_ERR_FORMAT, "%s: it is not a JSON object", path);
    if (!is_in(path, checkpoint->path, "encoder/config.json"))
        return el_fail(err, ELIGO_ERR_NOT_FOUND, "%s: the folder has no encoder/config.json",
                       checkpoint->path);
    return read_json(checkpoint, path, &checkpoint->settings, err);
}

bool el_read_folder(el_checkpoint *checkpoint, const char *base, el_error *err)
{
    if (!find_adapter(checkpoint, base, err) || !read_encoder_package(checkpoint, err))
        return false;
    const char *folder = checkpoint->base ? checkpoint->base : checkpoint->path;
    if (!checkpoint->settings && !read_config(checkpoint, folder, err))
        return false;
    if (el_str_is(el_json_str(el_json_get(checkpoint->settings, "decision_format")),
                  "vllm-sr-decision")) {
        checkpoint->package = checkpoint->settings;
        folder = el_arena_format(&checkpoint->settings_arena, "%s/backbone", folder);
        if (!(folder || el_fail_memory(err)) || !read_config(checkpoint, folder, err))
            return false;
    }
    return add_backbone(checkpoint, folder, err) && add_extras(checkpoint, err);
}
