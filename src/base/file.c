#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

el_path_kind el_path_stat(const char *path, uint64_t *size)
{
    struct stat status;
    const bool found = stat(path, &status) == 0;
    if (size)
        *size = found ? (uint64_t)status.st_size : 0;
    if (!found)
        return EL_PATH_MISSING;
    return S_ISDIR(status.st_mode) ? EL_PATH_FOLDER : EL_PATH_FILE;
}

el_str el_path_name(const char *path)
{
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return (el_str){path + start, end - start};
}

const char *el_path_absolute(const char *path, el_arena *arena)
{
    char here[4096] = "";
    if (*path != '/' && !getcwd(here, sizeof here))
        return NULL;
    return el_arena_format(arena, "%s%s%s", here, *here ? "/" : "", path);
}

const char *el_path_beside(const char *file, const char *path, el_arena *arena)
{
    const int folder = *path == '/' ? 0 : (int)(el_path_name(file).data - file);
    return el_arena_format(arena, "%.*s%s", folder, file, path);
}

bool el_path_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool el_path_has_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && el_str_is_nocase(el_str_of(dot), ending);
}

static bool read_to_end(el_buffer *out, int descriptor, const char *name, size_t limit,
                        el_error *err)
{
    for (size_t total = 0; !out->failed;) {
        char block[16384];
        const ssize_t got = read(descriptor, block, sizeof block);
        if (got == 0)
            break;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return el_fail_errno(err, name);
        total += (size_t)got;
        if (total > limit)
            return el_fail(err, ELIGO_ERR_TOO_LONG, "%s: larger than the limit of %zu MiB", name,
                           limit >> 20);
        el_put_str(out, (el_str){block, (size_t)got});
    }
    return el_buffer_ok(out, err);
}

bool el_read_file(el_buffer *out, const char *path, size_t limit, el_error *err)
{
    if (!path)
        return read_to_end(out, STDIN_FILENO, "standard input", limit, err);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return el_fail_errno(err, path);
    const bool ok = read_to_end(out, descriptor, path, limit, err);
    close(descriptor);
    return ok;
}

bool el_hash_file(uint64_t *hash, const char *path, uint64_t most, el_error *err)
{
    el_file *file;
    bool ok = el_file_open(&file, path, err);
    for (uint64_t at = 0; ok && at < el_min(file->size, most);) {
        char block[65536];
        const size_t size = el_min(sizeof block, el_min(file->size, most) - at);
        ok = el_file_read(file, block, at, size, err);
        *hash = el_hash(*hash, block, ok ? size : 0);
        at += size;
    }
    el_file_close(file);
    return ok;
}

bool el_is_same_file(const char *output, const char *input)
{
    struct stat a, b;
    return (strcmp(output, "-") == 0 ? fstat(STDOUT_FILENO, &a) : stat(output, &a)) == 0 &&
           (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &b) : stat(input, &b)) == 0 &&
           S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool map(el_file *file, const char *path, el_error *err)
{
    struct stat status;
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return el_fail_errno(err, path);
    if (!S_ISREG(status.st_mode))
        return el_fail(err, ELIGO_ERR_IO, "%s: not a regular file", path);
    file->size = (uint64_t)status.st_size;
    if (file->size) {
        void *data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
        if (data == MAP_FAILED)
            return el_fail_errno(err, path);
        file->data = data;
    }
    file->path = el_copy(el_str_of(path));
    return file->path || el_fail_memory(err);
}

bool el_file_open(el_file **file, const char *path, el_error *err)
{
    *file = el_new(1, sizeof **file);
    if (!*file)
        return el_fail_memory(err);
    if (map(*file, path, err))
        return true;
    el_file_close(*file);
    *file = NULL;
    return false;
}

bool el_file_of_bytes(el_file **file, el_str bytes, el_error *err)
{
    *file = el_new(1, sizeof **file);
    if (!*file)
        return el_fail_memory(err);
    const int descriptor = (*file)->descriptor = memfd_create("eligo", MFD_CLOEXEC);
    while (descriptor >= 0 && (*file)->size < bytes.size) {
        const ssize_t put =
            write(descriptor, bytes.data + (*file)->size, bytes.size - (*file)->size);
        if (put < 0 && errno != EINTR)
            break;
        (*file)->size += put > 0 ? (uint64_t)put : 0;
    }
    if (descriptor >= 0 && (*file)->size == bytes.size)
        return true;
    el_error_from_errno(err, "a temporary file");
    el_file_close(*file);
    *file = NULL;
    return false;
}

void el_file_close(el_file *file)
{
    if (!file)
        return;
    if (file->data)
        munmap((void *)file->data, file->size);
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    free(file);
}

bool el_file_read(const el_file *file, void *out, uint64_t offset, size_t size, el_error *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(file->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return el_fail(err, ELIGO_ERR_IO, "%s: the file was cut short while in use",
                           file->path);
        if (got < 0 && errno != EINTR)
            return el_fail_errno(err, file->path);
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

void el_file_release(const el_file *file, uint64_t offset, uint64_t size)
{
    const uint64_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    if (size)
        madvise((void *)(file->data + offset - lead), size + lead, MADV_DONTNEED);
}
