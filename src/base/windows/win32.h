/* Win32 helpers: conversion between UTF-8 and UTF-16, and from Windows errors to errno. */
#ifndef EL_WIN32_H
#define EL_WIN32_H

#include <errno.h>
#include <io.h>
#include <windows.h>

#include "base/os.h"

/* Converts UTF-8 to UTF-16, which the caller frees. NULL, with errno set, on failure. */
wchar_t *el_widen(const char *text);
/* The same for a path. A long one gets the \\?\ prefix, which lifts the limit of 260 characters. */
wchar_t *el_widen_path(const char *path);
void el_put_wide(el_buffer *out, const wchar_t *text);

/* Returns `ok`. If it is false, sets errno from GetLastError(). */
bool el_win32(BOOL ok);

static inline HANDLE el_handle_of(int descriptor)
{
    return (HANDLE)_get_osfhandle(descriptor);
}

#endif
