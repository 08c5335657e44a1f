#include "base/store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"

bool el_make_parents(const char *path, el_error *err)
{
    char *copy = el_copy(el_str_of(path));
    if (!copy)
        return el_fail_memory(err);
    bool ok = true;
    for (char *slash = strpbrk(copy + el_os_root_size(copy), EL_SEPARATORS); ok && slash;
         slash = strpbrk(slash + 1, EL_SEPARATORS)) {
        *slash = '\0';
        if (el_path_stat(copy, NULL) != EL_PATH_FOLDER && !el_os_make_folder(copy) &&
            errno != EEXIST)
            ok = el_fail_errno(err, copy);
        *slash = '/';
    }
    free(copy);
    return ok;
}

/* ---- Folders ---- */

bool el_make_private_folder(const char *path, el_error *err)
{
    return el_os_make_private_folder(path) || errno == EEXIST || el_fail_errno(err, path);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The caller frees *sorted, which points into `names`. */
static bool list_sorted(const char ***sorted, size_t *count, el_buffer *names, const char *folder,
                        el_error *err)
{
    size_t capacity = 0;
    if (!el_os_list(names, folder))
        return errno == ENOENT || errno == ENOTDIR || el_fail_errno(err, folder);
    for (size_t at = 0; !names->failed && at < names->size; at += strlen(names->data + at) + 1) {
        if (!el_reserve(sorted, &capacity, *count + 1, sizeof **sorted))
            return el_fail_memory(err);
        if (strcmp(names->data + at, ".") != 0 && strcmp(names->data + at, "..") != 0)
            (*sorted)[(*count)++] = names->data + at;
    }
    if (*count)
        qsort(*sorted, *count, sizeof **sorted, by_name);
    return el_buffer_ok(names, err);
}

typedef struct {
    el_buffer path;
    size_t root_size;
    bool deep;
    el_visit_fn *visit;
    void *context;
} walk;

static bool walk_below(walk *w, el_error *err)
{
    el_buffer names = {0};
    const char **entries = NULL;
    const size_t size = w->path.size;
    size_t count = 0;
    bool ok = list_sorted(&entries, &count, &names, w->path.data, err);
    for (size_t i = 0; ok && i < count; i++) {
        el_putf(&w->path, "/%s", entries[i]);
        if (!el_buffer_ok(&w->path, err))
            ok = false;
        else if (w->deep && el_os_is_real_folder(w->path.data))
            ok = walk_below(w, err);
        else
            ok = w->visit(w->context, w->path.data + w->root_size + 1, err);
        el_buffer_cut(&w->path, size);
    }
    free(entries);
    el_buffer_free(&names);
    return ok;
}

bool el_walk(const char *folder, bool deep, el_visit_fn *visit, void *context, el_error *err)
{
    walk w = {.root_size = strlen(folder), .deep = deep, .visit = visit, .context = context};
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
    if (!path.failed && el_os_is_real_folder(path.data))
        el_prune(path.data);
    el_buffer_free(&path);
    return true;
}

void el_prune(const char *folder)
{
    el_error ignored;
    el_walk(folder, false, prune_entry, (void *)folder, &ignored);
    el_os_remove_folder(folder);
}

uint64_t el_free_space(const char *folder)
{
    return el_os_free_space(folder);
}

/* ---- Files ---- */

bool el_remove(const char *path, el_error *err)
{
    return el_os_remove(path) || errno == ENOENT || el_fail_errno(err, path);
}

bool el_rename(const char *from, const char *to, el_error *err)
{
    return el_os_rename(from, to) || el_fail_errno(err, to);
}

void el_copy_permissions(const char *to, const char *from)
{
    el_os_copy_permissions(to, from);
}

/* A name beside `path` that no other process or thread is using. */
static bool name_temporary(el_buffer *temporary, const char *path, el_error *err)
{
    el_putf(temporary, "%s.%ld.%p.tmp", path, el_os_process_id(), (void *)temporary);
    return el_buffer_ok(temporary, err) && el_make_parents(path, err) &&
           (el_os_remove(temporary->data) || errno == ENOENT || el_fail_errno(err, path));
}

static bool commit_temporary(el_buffer *temporary, const char *path, bool ok, el_error *err)
{
    ok = ok && el_rename(temporary->data, path, err);
    if (!ok && !temporary->failed)
        el_os_remove(temporary->data);
    el_buffer_free(temporary);
    return ok;
}

bool el_replace_text(const char *path, el_str text, el_error *err)
{
    el_buffer temporary = {0};
    el_output output = {.path = path, .descriptor = -1}; /* so that errors name that file */
    bool ok = name_temporary(&temporary, path, err);
    if (ok) {
        output.descriptor = el_os_open(temporary.data, EL_OS_APPEND);
        ok = output.descriptor >= 0 || el_fail_errno(err, path);
    }
    if (ok)
        el_copy_permissions(temporary.data, path);
    ok = ok && el_output_write(&output, text.data, text.size, err) && el_output_sync(&output, err);
    el_output_close(&output);
    return commit_temporary(&temporary, path, ok, err);
}

bool el_check_writable(const char *path, el_error *err)
{
    el_buffer temporary = {0};
    if (el_path_stat(path, NULL) == EL_PATH_FOLDER)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s is a folder; give a file's name", path);
    bool ok = name_temporary(&temporary, path, err);
    if (ok) {
        const int descriptor = el_os_open(temporary.data, EL_OS_APPEND);
        ok = descriptor >= 0 || el_fail_errno(err, path);
        el_os_close(descriptor);
        el_os_remove(temporary.data);
    }
    el_buffer_free(&temporary);
    return ok;
}

bool el_replace_link(const char *path, const char *target, el_error *err)
{
    el_buffer temporary = {0};
    bool ok = name_temporary(&temporary, path, err);
    if (ok && !el_os_link(temporary.data, target)) {
        if (errno == ENOSYS)
            ok = el_fail(err, ELIGO_ERR_UNSUPPORTED, "%s: the file system has no links", path);
        else
            ok = el_fail_errno(err, path);
    }
    return commit_temporary(&temporary, path, ok, err);
}

bool el_link_name(const char *path, char name[256])
{
    el_buffer target = {0};
    const bool ok = el_os_read_link(&target, path) && !target.failed;
    if (ok)
        snprintf(name, 256, "%.255s", el_path_name(target.data).data);
    el_buffer_free(&target);
    return ok;
}

/* ---- Output ---- */

static bool open_output(el_output *output, const char *path, el_os_mode mode, el_error *err)
{
    el_os_status status;
    if (strcmp(path, "-") == 0) {
        *output = (el_output){.path = "standard output",
                              .descriptor = el_os_duplicate(EL_STANDARD_OUTPUT)};
        return output->descriptor >= 0 || el_fail_errno(err, output->path);
    }
    *output = (el_output){.path = path, .descriptor = el_os_open(path, mode)};
    if (output->descriptor < 0 || !el_os_stat_open(&status, output->descriptor))
        return el_fail_errno(err, path);
    output->size = status.size;
    return true;
}

bool el_output_open(el_output *output, const char *path, el_error *err)
{
    return open_output(output, path, EL_OS_APPEND, err);
}

bool el_output_open_private(el_output *output, const char *path, el_error *err)
{
    return open_output(output, path, EL_OS_APPEND_PRIVATE, err);
}

bool el_output_write(el_output *output, const void *data, size_t size, el_error *err)
{
    for (size_t done = 0; done < size;) {
        const ptrdiff_t written =
            el_os_write(output->descriptor, (const char *)data + done, size - done);
        if (written < 0)
            return el_fail_errno(err, output->path);
        done += (size_t)written;
    }
    output->size += size;
    return true;
}

bool el_output_cut(el_output *output, uint64_t size, el_error *err)
{
    output->size = size;
    return el_os_cut(output->descriptor, size) || el_fail_errno(err, output->path);
}

bool el_output_sync(el_output *output, el_error *err)
{
    return el_os_sync(output->descriptor) || el_fail_errno(err, output->path);
}

bool el_output_try_lock(el_output *output, bool *held, el_error *err)
{
    /* Some network file systems have no locks. A checksum still catches two writers. */
    *held = el_os_try_lock(output->descriptor) || errno == ENOSYS;
    return *held || errno == EAGAIN || el_fail_errno(err, output->path);
}

void el_output_close(el_output *output)
{
    el_os_close(output->descriptor);
    output->descriptor = -1;
}
