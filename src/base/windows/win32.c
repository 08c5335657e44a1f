#include "base/windows/win32.h"

#include <wchar.h>

wchar_t *el_widen(const char *text)
{
    const int size = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = size ? el_new((size_t)size, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, size);
    else
        errno = size ? ENOMEM : ENOENT;
    return wide;
}

wchar_t *el_widen_path(const char *path)
{
    enum { SHORT = 240, MARK = 8 };
    wchar_t *given = el_widen(path);
    const DWORD size = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    if (size < SHORT || wcsncmp(given, L"\\\\?\\", 4) == 0)
        return given;
    wchar_t *marked = el_new(MARK + size, sizeof *marked);
    if (marked) {
        wchar_t *full = marked + MARK;
        GetFullPathNameW(given, size, full, NULL);
        const bool shared = *full == L'\\';
        wcscpy(marked, shared ? L"\\\\?\\UNC" : L"\\\\?\\");
        wmemmove(marked + wcslen(marked), full + shared, wcslen(full + shared) + 1);
    }
    free(given);
    return marked;
}

void el_put_wide(el_buffer *out, const wchar_t *text)
{
    for (; *text; text++) {
        const bool pair = IS_SURROGATE_PAIR(text[0], text[1]);
        const uint32_t code =
            pair ? 0x10000 + ((text[0] & 0x3FFu) << 10 | (text[1] & 0x3FFu)) : text[0];
        el_put_code_point(out, code >> 11 == 0x1B ? 0xFFFD : code);
        text += pair;
    }
}

bool el_win32(BOOL ok)
{
    static const struct {
        DWORD theirs;
        int ours;
    } faults[] = {{ERROR_FILE_NOT_FOUND, ENOENT},
                  {ERROR_PATH_NOT_FOUND, ENOENT},
                  {ERROR_INVALID_NAME, ENOENT},
                  {ERROR_DIRECTORY, ENOTDIR},
                  {ERROR_ACCESS_DENIED, EACCES},
                  {ERROR_SHARING_VIOLATION, EBUSY},
                  {ERROR_ALREADY_EXISTS, EEXIST},
                  {ERROR_DISK_FULL, ENOSPC},
                  {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
                  {ERROR_COMMITMENT_LIMIT, ENOMEM},
                  {ERROR_WRITE_PROTECT, EROFS},
                  {ERROR_LOCK_VIOLATION, EAGAIN},
                  {ERROR_NOT_SUPPORTED, ENOSYS},
                  {ERROR_INVALID_FUNCTION, ENOSYS},
                  {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG}};
    if (ok)
        return true;
    const DWORD fault = GetLastError();
    errno = EIO;
    for (size_t i = 0; i < EL_COUNT(faults); i++)
        errno = faults[i].theirs == fault ? faults[i].ours : errno;
    return false;
}
