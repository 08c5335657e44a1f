#include "base/module.h"

#include <dlfcn.h>
#include <string.h>

#include "base/file.h"
#include "base/os.h"

static const char own_byte = 0;

#if defined(__linux__)
/* dladdr() gives the name that it was started or opened by, which may be relative to a working
 * folder that has changed since. A line here is "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
 */
bool el_own_module_path(el_buffer *out)
{
    el_buffer maps = {0};
    el_error err;
    const char *path = NULL;
    const bool read = el_read_file(&maps, "/proc/self/maps", SIZE_MAX / 2, &err);
    out->failed = out->failed || (!read && err.status == ELIGO_ERR_MEMORY);
    for (el_str rest = el_buffer_str(&maps); read && rest.size && !path;) {
        const el_str line = el_str_next(&rest, '\n');
        char *dash;
        if (strtoull(line.data, &dash, 16) > (uintptr_t)&own_byte ||
            strtoull(dash + 1, NULL, 16) <= (uintptr_t)&own_byte)
            continue;
        path = memchr(line.data, '/', line.size);
        if (path)
            el_putf(out, "%.*s", (int)(line.data + line.size - path), path);
    }
    el_buffer_free(&maps);
    return path;
}
#else
bool el_own_module_path(el_buffer *out)
{
    Dl_info found;
    return dladdr(&own_byte, &found) && el_os_real_path(out, found.dli_fname);
}
#endif

bool el_module_open(el_module **module, const char *path, el_error *err)
{
    *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return *module || el_fail(err, ELIGO_ERR_UNSUPPORTED, "%s", dlerror());
}

el_any_function *el_module_function(el_module *module, const char *name)
{
    void *found = dlsym(module, name);
    el_any_function *function;
    memcpy(&function, &found, sizeof function);
    return function;
}
