#include "engine/runtime/gpu_plugin.h"

#include "base/file.h"
#include "base/module.h"

#define FOLDER "eligo-gpu"
#define FILE_NAME "libeligo-gpu" EL_MODULE_ENDING

/* Where it may be, from the folder of this code: beside a library or in a build, in an installed
 * program's folder of libraries, and for a program that links the static library, in the one that
 * the build was to be installed in. Never in the working folder. */
static const char *const places[] = {
    FOLDER,
    EL_PROGRAM_TO_LIBRARIES "/" FOLDER,
#if defined(EL_INSTALLED_LIBRARIES)
    EL_INSTALLED_LIBRARIES "/" FOLDER,
#endif
};

static bool load(const el_gpu_plugin **plugin, const char *path, const char *folder, el_error *err)
{
    el_module *module;
    if (!el_module_open(&module, path, err))
        return el_fail_in(err, "the GPU plug-in does not load");
    el_gpu_entry *entry = (el_gpu_entry *)el_module_function(module, EL_GPU_ENTRY);
    *plugin = entry ? entry(el_source_digest, folder) : NULL;
    return *plugin || el_fail(err, ELIGO_ERR_UNSUPPORTED,
                              "the GPU plug-in in %s belongs to another build of Eligo; install "
                              "both again, or run `make gpu`",
                              folder);
}

static bool find(const el_gpu_plugin **plugin, const char *own, el_arena *arena, el_error *err)
{
    for (size_t i = 0; i < EL_COUNT(places); i++) {
        const char *folder = el_path_beside(own, places[i], arena);
        const char *path = folder ? el_arena_format(arena, "%s/" FILE_NAME, folder) : NULL;
        if (!path)
            return el_fail_memory(err);
        if (el_path_is_regular(path))
            return load(plugin, path, folder, err);
    }
    return el_fail(err, ELIGO_ERR_NOT_FOUND,
                   "this Eligo has no GPU plug-in (the folder " FOLDER "); install a package for "
                   "Linux or macOS, or run `make gpu` in Eligo's source");
}

bool el_load_gpu_plugin(const el_gpu_plugin **plugin, el_error *err)
{
    el_buffer own = {0};
    el_arena arena = {0};
    bool ok = el_own_module_path(&own);
    *plugin = NULL;
    if (own.failed)
        ok = el_fail_memory(err);
    else if (ok)
        ok = find(plugin, el_buffer_str(&own).data, &arena, err);
    else
        el_error_set(err, ELIGO_ERR_NOT_FOUND,
                     "no GPU plug-in can be found, since the system does not say where Eligo is");
    el_arena_free(&arena);
    el_buffer_free(&own);
    return ok;
}
