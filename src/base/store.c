#include "base/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"

bool el_make_parents(const char *path, el_error *err)
{
    char *copy = el_copy(el_str_of(path));
    if (!copy)
        return el_fail_memory(err);
    bool ok = true;
    for (char *slash = strchr(copy + (*copy == '/'), '/'); ok && slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (el_path_stat(copy, NULL) != EL_PATH_FOLDER && mkdir(copy, 0777) != 0 && errno != EEXIST)
            ok = el_fail_errno(err, copy);
        *slash = '/';
    }
    free(copy);
    return ok;
}

/* ---- Folders ---- */

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

typedef struct {
    el_buffer path;
    size_t top;
    bool deep;
    el_visit_fn *visit;
    void *context;
} walk;

static bool walk_below(walk *w, el_error *err)
{
    struct dirent **entries;
    const size_t size = w->path.size;
    const int count = scandir(w->path.data, &entries, is_entry, by_name);
    if (count < 0)
        return errno == ENOENT || errno == ENOTDIR || el_fail_errno(err, w->path.data);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        el_putf(&w->path, "/%s", entries[i]->d_name);
        ok = ok && el_buffer_ok(&w->path, err) &&
             (w->deep && is_real_folder(w->path.data)
                  ? walk_below(w, err)
                  : w->visit(w->context, w->path.data + w->top + 1, err));
        el_buffer_cut(&w->path, size);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool el_walk(const char *folder, bool deep, el_visit_fn *visit, void *context, el_error *err)
{
    walk w = {.top = strlen(folder), .deep = deep, .visit = visit, .context = context};
    el_put(&w.path, folder);
    const bool ok = el_buffer_ok(&w.path, err) && walk_below(&w, err);
    el_buffer_free(&w.path);
    return ok;
}

static bool prune_entry(void *folder, const char *name, el_error *err)
{
    el_buffer path = {0};
    (void)err;
    el_putf(&path, "%s/%s", (const char *)folder, name);
    if (!path.failed && is_real_folder(path.data))
        el_prune(path.data);
    el_buffer_free(&path);
    return true;
}

void el_prune(const char *folder)
{
    el_error ignored;
    el_walk(folder, false, prune_entry, (void *)folder, &ignored);
    rmdir(folder);
}

uint64_t el_free_space(const char *folder)
{
    struct statvfs status;
    if (statvfs(folder, &status) != 0 || !status.f_blocks)
        return UINT64_MAX;
    return (uint64_t)status.f_bavail * status.f_frsize;
}

/* ---- Files ---- */

bool el_remove(const char *path, el_error *err)
{
    return unlink(path) == 0 || errno == ENOENT || el_fail_errno(err, path);
}

bool el_rename(const char *from, const char *to, el_error *err)
{
    return rename(from, to) == 0 || el_fail_errno(err, to);
}

/* A name beside `path` that no other process or thread is using. */
static bool name_draft(el_buffer *draft, const char *path, el_error *err)
{
    el_putf(draft, "%s.%ld.%p.tmp", path, (long)getpid(), (void *)draft);
    return el_buffer_ok(draft, err) && el_make_parents(path, err) && el_remove(draft->data, err);
}

static bool settle_draft(el_buffer *draft, const char *path, bool ok, el_error *err)
{
    ok = ok && el_rename(draft->data, path, err);
    if (!ok && !draft->failed)
        unlink(draft->data);
    el_buffer_free(draft);
    return ok;
}

bool el_replace_text(const char *path, el_str text, el_error *err)
{
    el_buffer draft = {0};
    el_output output = {.descriptor = -1};
    const bool ok = name_draft(&draft, path, err) && el_output_open(&output, draft.data, err) &&
                    el_output_write(&output, text.data, text.size, err) &&
                    el_output_sync(&output, err);
    el_output_close(&output);
    return settle_draft(&draft, path, ok, err);
}

bool el_replace_link(const char *path, const char *target, el_error *err)
{
    el_buffer draft = {0};
    bool ok = name_draft(&draft, path, err);
    if (ok && symlink(target, draft.data) != 0)
        ok = errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS
                 ? el_fail(err, ELIGO_ERR_UNSUPPORTED, "%s: the file system has no links", path)
                 : el_fail_errno(err, path);
    return settle_draft(&draft, path, ok, err);
}

bool el_link_name(const char *path, char name[256])
{
    char target[4096];
    const ssize_t size = readlink(path, target, sizeof target - 1);
    if (size <= 0)
        return false;
    target[size] = '\0';
    snprintf(name, 256, "%.255s", el_path_name(target).data);
    return true;
}

/* ---- Output ---- */

bool el_output_open(el_output *output, const char *path, el_error *err)
{
    struct stat status;
    if (strcmp(path, "-") == 0) {
        *output = (el_output){"standard output", dup(STDOUT_FILENO), 0};
        return output->descriptor >= 0 || el_fail_errno(err, output->path);
    }
    *output = (el_output){path, open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), 0};
    if (output->descriptor < 0 || fstat(output->descriptor, &status) != 0)
        return el_fail_errno(err, path);
    output->size = (uint64_t)status.st_size;
    return true;
}

bool el_output_write(el_output *output, const void *data, size_t size, el_error *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = write(output->descriptor, (const char *)data + done, size - done);
        if (put < 0 && errno != EINTR)
            return el_fail_errno(err, output->path);
        done += put > 0 ? (size_t)put : 0;
    }
    output->size += size;
    return true;
}

bool el_output_cut(el_output *output, uint64_t size, el_error *err)
{
    output->size = size;
    return ftruncate(output->descriptor, (off_t)size) == 0 || el_fail_errno(err, output->path);
}

bool el_output_sync(el_output *output, el_error *err)
{
    return fsync(output->descriptor) == 0 || errno == EINVAL || el_fail_errno(err, output->path);
}

bool el_output_try_lock(el_output *output, bool *held, el_error *err)
{
    *held = flock(output->descriptor, LOCK_EX | LOCK_NB) == 0;
    if (*held || errno == EWOULDBLOCK || errno == EINTR)
        return true;
    /* Some network file systems have no locks. A checksum still catches two writers. */
    *held = errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP;
    return *held || el_fail_errno(err, output->path);
}

void el_output_close(el_output *output)
{
    if (output->descriptor >= 0)
        close(output->descriptor);
    output->descriptor = -1;
}
