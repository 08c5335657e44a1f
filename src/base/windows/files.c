#include <fcntl.h>

#include "base/windows/win32.h"

enum { LARGEST_TRANSFER = 1 << 30, LONGEST_PATH = 4096 };
enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static HANDLE open_handle(const char *path, DWORD access, DWORD creation, DWORD flags)
{
    wchar_t *wide = el_widen_path(path);
    HANDLE file = wide ? CreateFileW(wide, access, SHARE_ALL, NULL, creation, flags, NULL)
                       : INVALID_HANDLE_VALUE;
    if (wide)
        el_win32(file != INVALID_HANDLE_VALUE);
    free(wide);
    return file;
}

static bool with_path(BOOL(WINAPI *call)(const wchar_t *), const char *path)
{
    wchar_t *wide = el_widen_path(path);
    const bool ok = wide && el_win32(call(wide));
    free(wide);
    return ok;
}

/* ---- Paths ---- */

static bool status_of(el_os_status *status, HANDLE file)
{
    BY_HANDLE_FILE_INFORMATION about;
    *status = (el_os_status){0};
    if (GetFileType(file) != FILE_TYPE_DISK)
        return true;
    if (!el_win32(GetFileInformationByHandle(file, &about)))
        return false;
    const bool folder = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    FILE_BASIC_INFO times;
    if (!GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times))
        times.ChangeTime.QuadPart = 0;
    *status = (el_os_status){.folder = folder,
                             .regular = !folder,
                             .size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
                             .device = about.dwVolumeSerialNumber,
                             .number = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
                             .written = (uint64_t)about.ftLastWriteTime.dwHighDateTime << 32 |
                                        about.ftLastWriteTime.dwLowDateTime,
                             .touched = (uint64_t)times.ChangeTime.QuadPart};
    return true;
}

bool el_os_stat(el_os_status *status, const char *path)
{
    HANDLE file = open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const bool ok = status_of(status, file);
    CloseHandle(file);
    return ok;
}

static DWORD attributes_of(const char *path)
{
    wchar_t *wide = el_widen_path(path);
    const DWORD found = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
    free(wide);
    return found == INVALID_FILE_ATTRIBUTES ? 0 : found;
}

bool el_os_is_real_folder(const char *path)
{
    return (attributes_of(path) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) ==
           FILE_ATTRIBUTE_DIRECTORY;
}

size_t el_os_root_size(const char *path)
{
    size_t size = *path && path[1] == ':' ? 2 : 0;
    const size_t slashes = strspn(path + size, EL_SEPARATORS);
    const bool shared = !size && slashes == 2; /* \\server\share\ */
    size += slashes;
    for (int part = 0; shared && part < 2; part++) {
        size += strcspn(path + size, EL_SEPARATORS);
        size += strspn(path + size, EL_SEPARATORS);
    }
    return size;
}

bool el_os_working_folder(el_buffer *out)
{
    wchar_t here[LONGEST_PATH];
    const DWORD size = GetCurrentDirectoryW(LONGEST_PATH, here);
    const bool ok = el_win32(size && size < LONGEST_PATH);
    el_put_wide(out, ok ? here : L"");
    return ok;
}

bool el_os_real_path(el_buffer *out, const char *path)
{
    wchar_t name[LONGEST_PATH];
    HANDLE file = open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const DWORD size = GetFinalPathNameByHandleW(file, name, LONGEST_PATH, 0);
    const bool ok = el_win32(size && size < LONGEST_PATH);
    CloseHandle(file);
    el_put_wide(out, ok ? name : L"");
    return ok;
}

bool el_os_list(el_buffer *names, const char *folder)
{
    el_buffer pattern = {0};
    WIN32_FIND_DATAW entry;
    el_putf(&pattern, "%s/*", folder);
    wchar_t *wide = pattern.failed ? NULL : el_widen_path(pattern.data);
    HANDLE entries = wide ? FindFirstFileW(wide, &entry) : INVALID_HANDLE_VALUE;
    bool ok = wide && el_win32(entries != INVALID_HANDLE_VALUE);
    if (ok) {
        do {
            el_put_wide(names, entry.cFileName);
            el_put_char(names, '\0');
        } while (FindNextFileW(entries, &entry));
        ok = el_win32(GetLastError() == ERROR_NO_MORE_FILES);
        FindClose(entries);
    }
    free(wide);
    el_buffer_free(&pattern);
    return ok;
}

uint64_t el_os_free_space(const char *folder)
{
    ULARGE_INTEGER space;
    wchar_t *wide = el_widen_path(folder);
    const bool ok = wide && GetDiskFreeSpaceExW(wide, &space, NULL, NULL);
    free(wide);
    return ok ? space.QuadPart : UINT64_MAX;
}

static BOOL WINAPI make_folder(const wchar_t *path)
{
    return CreateDirectoryW(path, NULL);
}

bool el_os_make_folder(const char *path)
{
    return with_path(make_folder, path);
}

bool el_os_make_private_folder(const char *path)
{
    return el_os_make_folder(path);
}

bool el_os_remove_folder(const char *path)
{
    return with_path(RemoveDirectoryW, path);
}

bool el_os_remove(const char *path)
{
    return with_path(DeleteFileW, path);
}

bool el_os_rename(const char *from, const char *to)
{
    wchar_t *old_name = el_widen_path(from), *new_name = el_widen_path(to);
    const bool ok = old_name && new_name &&
                    el_win32(MoveFileExW(old_name, new_name, MOVEFILE_REPLACE_EXISTING));
    free(old_name);
    free(new_name);
    return ok;
}

/* A file has its folder's permissions. */
void el_os_copy_permissions(const char *to, const char *from)
{
    (void)to, (void)from;
}

/* Most users may not create symbolic links. Hugging Face's clients do without them too. */
bool el_os_link(const char *path, const char *target)
{
    (void)path, (void)target;
    errno = ENOSYS;
    return false;
}

bool el_os_read_link(el_buffer *target, const char *path)
{
    return (attributes_of(path) & FILE_ATTRIBUTE_REPARSE_POINT) && el_os_real_path(target, path);
}

long el_os_process_id(void)
{
    return (long)GetCurrentProcessId();
}

/* ---- Descriptors ---- */

static int descriptor_of(HANDLE file, int flags)
{
    if (file == INVALID_HANDLE_VALUE)
        return -1;
    const int descriptor = _open_osfhandle((intptr_t)file, flags | _O_NOINHERIT);
    if (descriptor < 0)
        CloseHandle(file);
    return descriptor;
}

int el_os_open(const char *path, el_os_mode mode)
{
    const bool append = mode == EL_OS_APPEND || mode == EL_OS_APPEND_PRIVATE;
    HANDLE file = append ? open_handle(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_ALWAYS, 0)
                         : open_handle(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE && errno == EACCES && el_os_is_real_folder(path))
        errno = EISDIR;
    return descriptor_of(file, append ? _O_APPEND : _O_RDONLY);
}

int el_os_open_temporary(void)
{
    wchar_t folder[MAX_PATH + 1], path[MAX_PATH];
    if (!el_win32(GetTempPathW(MAX_PATH + 1, folder) && GetTempFileNameW(folder, L"elg", 0, path)))
        return -1;
    HANDLE file = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, NULL, CREATE_ALWAYS,
                              FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL);
    el_win32(file != INVALID_HANDLE_VALUE);
    return descriptor_of(file, 0);
}

int el_os_duplicate(int descriptor)
{
    return _dup(descriptor);
}

void el_os_close(int descriptor)
{
    if (descriptor >= 0)
        _close(descriptor);
}

bool el_os_stat_open(el_os_status *status, int descriptor)
{
    return status_of(status, el_handle_of(descriptor));
}

ptrdiff_t el_os_read(int descriptor, void *out, size_t size)
{
    return _read(descriptor, out, (unsigned)el_min(size, LARGEST_TRANSFER));
}

ptrdiff_t el_os_read_at(int descriptor, void *out, size_t size, uint64_t offset)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD got = 0;
    const BOOL ok = ReadFile(el_handle_of(descriptor), out, (DWORD)el_min(size, LARGEST_TRANSFER),
                             &got, &place);
    return el_win32(ok || GetLastError() == ERROR_HANDLE_EOF) ? (ptrdiff_t)got : -1;
}

ptrdiff_t el_os_write(int descriptor, const void *data, size_t size)
{
    return _write(descriptor, data, (unsigned)el_min(size, LARGEST_TRANSFER));
}

bool el_os_would_wait(int descriptor)
{
    HANDLE file = el_handle_of(descriptor);
    DWORD ready;
    return GetFileType(file) == FILE_TYPE_CHAR ||
           (PeekNamedPipe(file, NULL, 0, NULL, &ready, NULL) && !ready);
}

bool el_os_cut(int descriptor, uint64_t size)
{
    return (errno = _chsize_s(descriptor, (long long)size)) == 0;
}

bool el_os_sync(int descriptor)
{
    HANDLE file = el_handle_of(descriptor);
    return GetFileType(file) != FILE_TYPE_DISK || el_win32(FlushFileBuffers(file));
}

/* Windows locks also block readers, so the locked byte lies far beyond any data. */
bool el_os_try_lock(int descriptor)
{
    return el_win32(LockFileEx(el_handle_of(descriptor),
                               LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0,
                               &(OVERLAPPED){.OffsetHigh = 1u << 30}));
}

/* ---- Memory ---- */

const void *el_os_map(int descriptor, uint64_t size)
{
    HANDLE mapping = CreateFileMappingW(el_handle_of(descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
    const void *data = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : NULL;
    el_win32(data != NULL);
    if (mapping)
        CloseHandle(mapping);
    return data;
}

void el_os_unmap(const void *data, uint64_t size)
{
    (void)size;
    UnmapViewOfFile(data);
}

void *el_os_new_pages(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void el_os_free_pages(void *data, size_t size)
{
    (void)size;
    VirtualFree(data, 0, MEM_RELEASE);
}
