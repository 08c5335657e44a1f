#include "base/module.h"

#include "base/windows/win32.h"

enum { LONGEST_PATH = 32768 };

static const wchar_t own_character = 0;

bool el_own_module_path(el_buffer *out)
{
    HMODULE own;
    wchar_t *path = el_new(LONGEST_PATH, sizeof *path);
    const bool ok = path &&
                    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                           GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                                       &own_character, &own) &&
                    GetModuleFileNameW(own, path, LONGEST_PATH);
    if (ok)
        el_put_wide(out, path);
    free(path);
    return ok;
}

bool el_module_open(el_module **module, const char *path, el_error *err)
{
    wchar_t *wide = el_widen(path);
    if (!wide)
        return el_fail_memory(err);
    for (wchar_t *c = wide; *c; c++)
        *c = *c == L'/' ? L'\\' : *c;
    /* What it needs is looked for beside it first. */
    *module = (el_module *)LoadLibraryExW(wide, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    const DWORD cause = GetLastError();
    free(wide);
    return *module ||
           el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "%s, or a library that it needs, does not load (error %lu)", path, cause);
}

el_any_function *el_module_function(el_module *module, const char *name)
{
    return (el_any_function *)GetProcAddress((HMODULE)module, name);
}
