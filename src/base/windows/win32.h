/* Between Windows and us: its text is UTF-16, and its errors are not errno. */
#ifndef EL_WIN32_H
#define EL_WIN32_H

#include <errno.h>
#include <io.h>
#include <windows.h>

#include "base/os.h"

/* The caller frees it. NULL, with errno, on failure. */
wchar_t *el_widen(const char *text);
/* The same for a path, in the form that may be longer than 260 characters. */
wchar_t *el_widen_path(const char *path);
void el_put_wide(el_buffer *out, const wchar_t *text);

/* Passes on a call's outcome. If that is a failure, it sets errno from GetLastError(). */
bool el_win32(BOOL ok);

static inline HANDLE el_handle_of(int descriptor)
{
    return (HANDLE)_get_osfhandle(descriptor);
}

#endif
