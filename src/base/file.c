#include "base/file.h"

#include <assert.h>
#include <string.h>

#include "base/os.h"

el_path_kind el_path_stat(const char *path, uint64_t *size)
{
    el_os_status status;
    const bool found = el_os_stat(&status, path);
    if (size)
        *size = found ? status.size : 0;
    if (!found)
        return EL_PATH_MISSING;
    return status.folder ? EL_PATH_FOLDER : EL_PATH_FILE;
}

el_str el_path_name(const char *path)
{
    size_t end = strlen(path);
    while (end > 1 && strchr(EL_SEPARATORS, path[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && !strchr(EL_SEPARATORS, path[start - 1]))
        start--;
    return (el_str){path + start, end - start};
}

const char *el_path_absolute(const char *path, el_arena *arena)
{
    el_buffer cwd = {0};
    const bool ok = el_os_root_size(path) || (el_os_working_folder(&cwd) && !cwd.failed);
    const char *absolute = NULL;
    if (ok)
        absolute =
            el_arena_format(arena, "%s%s%s", el_buffer_str(&cwd).data, cwd.size ? "/" : "", path);
    el_buffer_free(&cwd);
    return absolute;
}

const char *el_path_real(const char *path, el_arena *arena)
{
    el_buffer real = {0};
    const bool ok = el_os_real_path(&real, path) && !real.failed;
    const char *copy = ok ? el_arena_copy(arena, el_buffer_str(&real)) : NULL;
    el_buffer_free(&real);
    return copy;
}

bool el_path_is_inside(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    if (size && strchr(EL_SEPARATORS, folder[size - 1])) /* a root */
        size--;
    return strncmp(path, folder, size) == 0 && path[size] && strchr(EL_SEPARATORS, path[size]);
}

bool el_path_is_absolute(const char *path)
{
    return el_os_root_size(path) > 0;
}

const char *el_path_beside(const char *file, const char *path, el_arena *arena)
{
    const int folder = el_os_root_size(path) ? 0 : (int)(el_path_name(file).data - file);
    return el_arena_format(arena, "%.*s%s", folder, file, path);
}

bool el_path_is_regular(const char *path)
{
    el_os_status status;
    return el_os_stat(&status, path) && status.regular;
}

bool el_path_is_world_readable(const char *path)
{
    el_os_status status;
    return el_os_stat(&status, path) && (status.regular || status.folder) && status.world_readable;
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
        const ptrdiff_t got = el_os_read(descriptor, block, sizeof block);
        if (got == 0)
            break;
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

const char *el_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool el_read_file(el_buffer *out, const char *path, size_t limit, el_error *err)
{
    if (!path)
        return read_to_end(out, EL_STANDARD_INPUT, "standard input", limit, err);
    const int descriptor = el_os_open(path, EL_OS_READ);
    if (descriptor < 0)
        return el_fail_errno(err, path);
    const bool ok = read_to_end(out, descriptor, path, limit, err);
    el_os_close(descriptor);
    return ok;
}

bool el_hash_file(uint64_t *hash, const char *path, uint64_t max_bytes, el_error *err)
{
    el_file *file;
    bool ok = el_file_open_unmapped(&file, path, err);
    for (uint64_t at = 0; ok && at < el_min(file->size, max_bytes);) {
        char block[65536];
        const size_t size = el_min(sizeof block, el_min(file->size, max_bytes) - at);
        ok = el_file_read(file, block, at, size, err);
        *hash = el_hash(*hash, block, ok ? size : 0);
        at += size;
    }
    el_file_close(file);
    return ok;
}

/* "-" stands for the `standard` descriptor. */
static bool stat_path(el_os_status *status, const char *path, int standard)
{
    return strcmp(path, "-") == 0 ? el_os_stat_open(status, standard) : el_os_stat(status, path);
}

bool el_is_same_file(const char *output, const char *input)
{
    el_os_status a, b;
    return stat_path(&a, output, EL_STANDARD_OUTPUT) && stat_path(&b, input, EL_STANDARD_INPUT) &&
           a.regular && a.device == b.device && a.number == b.number;
}

static el_stamp stamp_of(const el_os_status *status)
{
    return (el_stamp){.device = status->device,
                      .number = status->number,
                      .size = status->size,
                      .written = status->written,
                      .touched = status->touched};
}

el_stamp el_path_stamp(const char *path)
{
    el_os_status status;
    return el_os_stat(&status, path) ? stamp_of(&status) : (el_stamp){0};
}

el_stamp el_file_stamp(const el_file *file)
{
    el_os_status status;
    return el_os_stat_open(&status, file->descriptor) ? stamp_of(&status) : (el_stamp){0};
}

static bool open_regular(el_file *file, const char *path, bool map, el_error *err)
{
    el_os_status status;
    file->descriptor = el_os_open(path, EL_OS_INSPECT);
    if (file->descriptor < 0 || !el_os_stat_open(&status, file->descriptor))
        return el_fail_errno(err, path);
    if (!status.regular)
        return el_fail(err, ELIGO_ERR_IO, "%s: not a regular file", path);
    file->size = status.size;
    file->opened = stamp_of(&status);
    if (map && file->size) {
        file->data = el_os_map(file->descriptor, file->size);
        if (!file->data)
            return el_fail_errno(err, path);
    }
    file->path = el_copy(el_str_of(path));
    return file->path || el_fail_memory(err);
}

static bool open_file(el_file **file, const char *path, bool map, el_error *err)
{
    *file = el_new(1, sizeof **file);
    if (!*file)
        return el_fail_memory(err);
    if (open_regular(*file, path, map, err))
        return true;
    el_file_close(*file);
    *file = NULL;
    return false;
}

bool el_file_open(el_file **file, const char *path, el_error *err)
{
    return open_file(file, path, true, err);
}

bool el_file_open_unmapped(el_file **file, const char *path, el_error *err)
{
    return open_file(file, path, false, err);
}

bool el_file_of_bytes(el_file **file, el_str bytes, el_error *err)
{
    *file = el_new(1, sizeof **file);
    if (!*file)
        return el_fail_memory(err);
    const int descriptor = el_os_open_temporary();
    (*file)->descriptor = descriptor;
    while (descriptor >= 0 && (*file)->size < bytes.size) {
        const ptrdiff_t written =
            el_os_write(descriptor, bytes.data + (*file)->size, bytes.size - (*file)->size);
        if (written < 0)
            break;
        (*file)->size += (uint64_t)written;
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
        el_os_unmap(file->data, file->size);
    el_os_close(file->descriptor);
    free(file->path);
    free(file);
}

bool el_file_read(const el_file *file, void *out, uint64_t offset, size_t size, el_error *err)
{
    if (file->descriptor < 0) { /* it is only bytes in memory, as a fuzzer gives them */
        assert(offset <= file->size && size <= file->size - offset);
        if (size)
            memcpy(out, file->data + offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        const ptrdiff_t got =
            el_os_read_at(file->descriptor, (char *)out + done, size - done, offset + done);
        if (got == 0)
            return el_fail(err, ELIGO_ERR_IO, "%s: the file was cut short while in use",
                           file->path);
        if (got < 0)
            return el_fail_errno(err, file->path);
        done += (size_t)got;
    }
    return true;
}

bool el_file_read_pages(const el_file *file, el_pages *pages, uint64_t offset, size_t size,
                        el_error *err)
{
    return (el_pages_alloc(pages, size) || el_fail_memory(err)) &&
           el_file_read(file, pages->data, offset, size, err);
}
