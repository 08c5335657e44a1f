/* The plug-in's entry, and finding ggml's devices. */
#include <stdio.h>

#include "base/file.h"
#include "base/module.h"
#include "base/thread.h"
#include "engine/backends/ggml/log.h"
#include "engine/backends/ggml/model.h"

#if defined(_WIN32)
#define GG_LIBRARY_PREFIX ""
#else
#define GG_LIBRARY_PREFIX "lib"
#endif

/* The GPU back ends of ggml, where each is a library of its own. */
typedef struct {
    const char *file, *api;
    const char *advice; /* for when it gives no device */
} driver;

static const driver drivers[] = {
    {"cuda", "CUDA", "install NVIDIA's driver, and see that `nvidia-smi` lists the card"},
    {"hip", "ROCm", "install ROCm, and see that `rocminfo` lists the card"},
    {"metal", "MTL", "Metal needs macOS itself, and not a container on it"},
    {"vulkan", "Vulkan",
     "install the Vulkan loader and the card's driver (on Debian and Ubuntu, libvulkan1 with "
     "mesa-vulkan-drivers or NVIDIA's), and see that `vulkaninfo --summary` lists the card"}};

/* ggml's registry belongs to the process, and has no lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool loaded;
static char back_ends[4096]; /* their folder */
static el_error driver_faults;
static bool should_warn;

static bool has_devices(const driver *d)
{
    ggml_backend_reg_t registered = ggml_backend_reg_by_name(d->api);
    return registered && ggml_backend_reg_dev_count(registered);
}

/* ggml silently skips a back end that fails to load, so this loads it again to learn why. */
static void note_fault(const driver *d)
{
    char path[sizeof back_ends + 32];
    const el_error before = driver_faults;
    el_error cause = {.message = "it finds no GPU"};
    el_module *module;
    snprintf(path, sizeof path, "%s/" GG_LIBRARY_PREFIX "ggml-%s" EL_MODULE_ENDING, back_ends,
             d->file);
    if (!ggml_backend_reg_by_name(d->api)) {
        if (!el_path_is_regular(path))
            return;
        if (el_module_open(&module, path, &cause))
            cause = (el_error){.message = "no driver starts"};
    }
    el_error_set(&driver_faults, ELIGO_ERR_UNSUPPORTED, "%s%s%s: %s; %s", before.message,
                 *before.message ? ". " : "", d->api, cause.message, d->advice);
    should_warn = should_warn || strcmp(d->api, "Vulkan") != 0;
}

/* Left to find its back ends by itself, ggml would load any from the working folder. */
static bool load_back_ends(void *unused)
{
    (void)unused;
    ggml_backend_load_all_from_path(back_ends);
    for (const driver *d = drivers; d < drivers + EL_COUNT(drivers); d++)
        if (!has_devices(d))
            note_fault(d);
    return true;
}

static void load_once(void)
{
    pthread_mutex_lock(&mutex);
    if (!loaded) {
        gg_log_start();
        should_warn = !gg_guarded(load_back_ends, NULL, "a driver", &driver_faults) || should_warn;
        gg_add_log(&driver_faults);
        loaded = true;
    }
    pthread_mutex_unlock(&mutex);
}

static bool explain_drivers(el_error *why)
{
    load_once();
    *why = driver_faults;
    return should_warn;
}

/* Vulkan's software drivers report themselves as GPUs. */
static bool is_software(const char *description)
{
    static const char names[][16] = {"llvmpipe", "lavapipe", "SwiftShader", "Basic Render"};
    for (size_t i = 0; i < EL_COUNT(names); i++)
        if (strstr(description, names[i]))
            return true;
    return false;
}

/* Fills in a device from its handle. False for an accelerator that runs no whole graph. */
static bool describe(void *device)
{
    el_device *d = device;
    const enum ggml_backend_dev_type type = ggml_backend_dev_type(d->handle);
    const bool cpu = type == GGML_BACKEND_DEVICE_TYPE_CPU;
    if (!cpu && type != GGML_BACKEND_DEVICE_TYPE_GPU && type != GGML_BACKEND_DEVICE_TYPE_IGPU)
        return false;
    d->name = cpu ? "ggml-cpu" : ggml_backend_dev_name(d->handle);
    d->description = ggml_backend_dev_description(d->handle);
    d->api = ggml_backend_reg_name(ggml_backend_dev_backend_reg(d->handle));
    /* Metal does not say that Apple's own chips share the machine's memory. */
    const bool shares =
        type == GGML_BACKEND_DEVICE_TYPE_IGPU || el_str_starts(el_str_of(d->description), "Apple ");
    if (cpu || is_software(d->description))
        d->kind = EL_SOFTWARE;
    else
        d->kind = shares ? EL_INTEGRATED : EL_DISCRETE;
    ggml_backend_dev_memory(d->handle, &d->free, &d->total);
    return true;
}

static size_t list_devices(el_device devices[EL_MAX_DEVICES])
{
    size_t count = 0;
    el_error lost;
    load_once();
    for (size_t i = 0; i < ggml_backend_dev_count() && count < EL_MAX_DEVICES; i++) {
        devices[count] = (el_device){.handle = ggml_backend_dev_get(i)};
        count += gg_guarded(describe, &devices[count], "a device", &lost);
    }
    return count;
}

ELIGO_API el_gpu_entry eligo_gpu_plugin;

const el_gpu_plugin *eligo_gpu_plugin(const char *digest, const char *folder)
{
    static const el_gpu_plugin plugin = {.ggml_version = ggml_version,
                                         .list_devices = list_devices,
                                         .explain_drivers = explain_drivers,
                                         .open = gg_open};
#if defined(GG_BACK_ENDS)
    folder = GG_BACK_ENDS;
#endif
    if (strcmp(digest, el_source_digest) != 0)
        return NULL;
    pthread_mutex_lock(&mutex);
    snprintf(back_ends, sizeof back_ends, "%s", folder);
    pthread_mutex_unlock(&mutex);
    return &plugin;
}
