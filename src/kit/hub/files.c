#include "kit/hub/files.h"

#include <string.h>

#include "base/file.h"
#include "base/gguf_names.h"
#include "base/model_folder.h"

bool el_files_add(el_repo_files *files, el_repo_file file, el_error *err)
{
    if (!el_reserve(&files->items, &files->capacity, files->count + 1, sizeof file))
        return el_fail_memory(err);
    files->items[files->count++] = file;
    return true;
}

bool el_files_has(const el_repo_files *files, const char *path)
{
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i].path, path) == 0)
            return true;
    return false;
}

/* ---- Folders ---- */

/* Some only mark a family, or one that must be refused. */
static bool is_needed(el_str path, bool sharded)
{
    static const char always[][40] = {"config.json",
                                      "tokenizer.json",
                                      "tokenizer_config.json",
                                      "chat_template.jinja",
                                      "chat_template.json",
                                      "modules.json",
                                      "sentence_bert_config.json",
                                      "config_sentence_transformers.json",
                                      "1_Pooling/config.json",
                                      "preprocessor_config.json",
                                      "processor_config.json",
                                      "model.safetensors",
                                      "MODEL_MANIFEST.json",
                                      "decision_config.json",
                                      "readout.safetensors",
                                      "joint_config.json",
                                      "joint_head_config.json",
                                      "joint_head.safetensors",
                                      "decision_head.safetensors",
                                      "score_bias.json",
                                      "adapter_config.json",
                                      "schema_config.json",
                                      "training_config.json",
                                      "lev_release.json",
                                      "calibration.json",
                                      "helper/shim.py",
                                      "head.pt",
                                      "decider_config.json",
                                      "h2o_lightning_shim.py",
                                      "unsloth_decision_config.json",
                                      EL_LAYA_CONFIG,
                                      EL_JULIA_CONFIG,
                                      "encoder/config.json",
                                      "tokenizer/tokenizer.json",
                                      "tokenizer/tokenizer_config.json"};
    for (size_t i = 0; i < EL_COUNT(always); i++)
        if (el_str_is(path, always[i]))
            return true;
    if (el_str_starts(path, "backbone/"))
        return is_needed(el_str_of(path.data + strlen("backbone/")), true);
    return sharded && !el_str_contains(path, "/") &&
           (el_str_is(path, "adapter_model.safetensors") ||
            el_str_is(path, "model.safetensors.index.json") ||
            (el_str_starts(path, "model") && el_str_ends(path, ".safetensors")));
}

bool el_files_are_adapter(const el_repo_files *files)
{
    return el_files_has(files, "adapter_config.json") &&
           el_files_has(files, "adapter_model.safetensors") &&
           !el_files_has(files, "model.safetensors") &&
           !el_files_has(files, "model.safetensors.index.json");
}

static bool is_folder(const el_repo_files *files)
{
    const bool has_settings = el_files_has(files, "config.json") ||
                              el_files_has(files, EL_LAYA_CONFIG) ||
                              el_files_has(files, EL_JULIA_CONFIG);
    return el_files_are_adapter(files) ||
           (has_settings && (el_files_has(files, "model.safetensors") ||
                             el_files_has(files, "model.safetensors.index.json") ||
                             el_files_has(files, "backbone/config.json")));
}

static void choose_folder(el_repo_files *files)
{
    const bool sharded = !el_files_has(files, "model.safetensors");
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++)
        if (is_needed(el_str_of(files->items[i].path), sharded))
            files->items[kept++] = files->items[i];
    files->count = kept;
}

/* ---- GGUF ---- */

el_str el_gguf_stem(const char *path)
{
    const el_str name = el_path_name(path);
    if (!el_str_ends(name, ".gguf") || el_path_is_projector(path))
        return (el_str){"", 0};
    return el_path_model_name(path);
}

/* Draft models and importance matrices, by the words that llama.cpp knows them by. */
static bool is_side_file(el_str stem)
{
    static const char words[][8] = {"mtp-", "dflash-", "eagle3-", "dspark-", "imatrix"};
    for (size_t i = 0; i < EL_COUNT(words); i++)
        if (el_str_contains(stem, words[i]))
            return true;
    return false;
}

/* How well a tag names a file. It is the type at the end of the name, or all of the name. */
typedef enum { NO_FIT, AS_SIDE_FILE, AS_VARIANT, AS_TYPE, AS_NAME } fit;

static fit fit_of(const char *path, const char *tag)
{
    const el_str stem = el_gguf_stem(path);
    const size_t size = strlen(tag);
    if (stem.size && (el_str_equal(stem, el_gguf_stem(tag)) || el_str_is_nocase(stem, tag)))
        return AS_NAME;
    if (stem.size <= size || !el_str_is_nocase((el_str){stem.data + stem.size - size, size}, tag) ||
        !strchr("-._", stem.data[stem.size - size - 1]))
        return NO_FIT;
    if (is_side_file(stem))
        return AS_SIDE_FILE;
    /* Unsloth's "UD-Q4_K_M" is another mix of types than "Q4_K_M". */
    return el_str_ends((el_str){stem.data, stem.size - size - 1}, "-UD") ? AS_VARIANT : AS_TYPE;
}

static fit best_fit(const el_repo_files *files, const char *tag)
{
    fit best = NO_FIT;
    bool has_model = false; /* without one, what looks like a side file is the model */
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i].path;
        best = fit_of(path, tag) > best ? fit_of(path, tag) : best;
        has_model |= el_gguf_stem(path).size && !is_side_file(el_gguf_stem(path));
    }
    return best == AS_SIDE_FILE && has_model ? NO_FIT : best;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const el_repo_file *)a)->path, ((const el_repo_file *)b)->path);
}

/* Whether two files are parts of one model. */
static bool belong_together(const char *a, const char *b)
{
    const el_str first = el_gguf_stem(a), second = el_gguf_stem(b);
    return strlen(a) == strlen(b) &&
           el_str_equal((el_str){a, (size_t)(first.data - a) + first.size},
                        (el_str){b, (size_t)(second.data - b) + second.size});
}

static bool refuse(const el_repo_files *files, const el_name *name, const char *how_many,
                   const char *tag, el_error *err)
{
    el_buffer list = {0};
    el_str last = {"", 0};
    for (size_t i = 0; i < files->count; i++) {
        const el_str stem = el_gguf_stem(files->items[i].path);
        if (stem.size && !el_str_equal(stem, last))
            el_putf(&list, "%s%.*s", list.size ? ", " : "", EL_SHOW(stem));
        last = stem;
    }
    if (list.size)
        el_error_set(err, ELIGO_ERR_NOT_FOUND,
                     "%s has %s %s file; after a colon, give the type or the name of one of: %s",
                     name->repository, how_many, tag, list.data);
    else
        el_error_set(err, ELIGO_ERR_NOT_FOUND, "%s has no %s", name->repository,
                     name->tag ? "GGUF files; name it without a colon"
                               : "model: neither GGUF files nor config.json with safetensors");
    el_buffer_free(&list);
    return false;
}

const el_repo_file *el_files_projector(const el_repo_files *files, const char *model)
{
    const el_str folder = {model, (size_t)(el_path_name(model).data - model)};
    const el_repo_file *best = NULL;
    int top = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i].path;
        const bool beside =
            el_str_equal((el_str){path, (size_t)(el_path_name(path).data - path)}, folder);
        const int score = beside ? el_projector_fit(path, model) : 0;
        best = score > top ? &files->items[i] : best;
        top = score > top ? score : top;
    }
    return best;
}

static bool choose_gguf(el_repo_files *files, const el_name *name, el_error *err)
{
    const char *tag = name->tag ? name->tag : EL_USUAL_TYPE, *first = NULL;
    const fit best = best_fit(files, tag);
    if (files->count)
        qsort(files->items, files->count, sizeof *files->items, by_path);
    for (size_t i = 0; best != NO_FIT && i < files->count; i++) {
        const char *path = files->items[i].path;
        if (fit_of(path, tag) != best)
            continue;
        if (first && !belong_together(first, path))
            return refuse(files, name, "more than one", tag, err);
        first = path;
    }
    if (!first)
        return refuse(files, name, "no", tag, err);
    const el_repo_file *beside = el_files_projector(files, first);
    const el_repo_file projector = beside ? *beside : (el_repo_file){0};
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++)
        if (fit_of(files->items[i].path, tag) == best)
            files->items[kept++] = files->items[i];
    if (projector.path)
        files->items[kept++] = projector;
    files->count = kept;
    return true;
}

/* ---- Either ---- */

el_str el_files_other_choice(const el_repo_files *files)
{
    const char *only = NULL;
    if (is_folder(files) || best_fit(files, EL_USUAL_TYPE) != NO_FIT)
        return el_str_of("");
    if (best_fit(files, "Q4_K_M") != NO_FIT)
        return el_str_of("Q4_K_M");
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i].path;
        if (!el_gguf_stem(path).size || is_side_file(el_gguf_stem(path)))
            continue;
        if (only && !belong_together(only, path))
            return el_str_of("");
        only = path;
    }
    return only ? el_gguf_stem(only) : el_str_of("");
}

bool el_files_choose(el_repo_files *files, const el_name *name, el_error *err)
{
    if (name->tag || !is_folder(files))
        return choose_gguf(files, name, err);
    choose_folder(files);
    return true;
}

const char *el_files_entry(const el_repo_files *files, const char *folder, el_arena *arena)
{
    const char *first = files->items[0].path;
    return el_gguf_stem(first).size ? el_arena_format(arena, "%s/%s", folder, first) : folder;
}
