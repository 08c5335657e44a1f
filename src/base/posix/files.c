#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/os.h"

enum { MAX_PATH_BYTES = 4096, HUGE_PAGE = 2 << 20, MAX_TRANSFER = 1 << 30 };

/* ENOTSUP and EOPNOTSUPP differ on some systems, and are equal on others. */
static bool is_unsupported(void)
{
    const bool first = errno == ENOTSUP;
    return first || errno == EOPNOTSUPP;
}

/* ---- Paths ---- */

#if defined(__APPLE__)
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static bool convert_status(el_os_status *status, int failed, const struct stat *s)
{
    if (!failed)
        *status = (el_os_status){.folder = S_ISDIR(s->st_mode),
                                 .regular = S_ISREG(s->st_mode),
                                 .world_readable = s->st_mode & S_IROTH,
                                 .size = (uint64_t)s->st_size,
                                 .device = (uint64_t)s->st_dev,
                                 .number = s->st_ino,
                                 .written = nanoseconds(s->st_mtim),
                                 .touched = nanoseconds(s->st_ctim)};
    return !failed;
}

bool el_os_stat(el_os_status *status, const char *path)
{
    struct stat s;
    return convert_status(status, stat(path, &s), &s);
}

bool el_os_is_real_folder(const char *path)
{
    struct stat s;
    return lstat(path, &s) == 0 && S_ISDIR(s.st_mode);
}

size_t el_os_root_size(const char *path)
{
    return *path == '/';
}

bool el_os_working_folder(el_buffer *out)
{
    char cwd[MAX_PATH_BYTES];
    const bool ok = getcwd(cwd, sizeof cwd);
    el_put(out, ok ? cwd : "");
    return ok;
}

bool el_os_real_path(el_buffer *out, const char *path)
{
    char *real = realpath(path, NULL);
    if (!real)
        return false;
    el_put(out, real);
    free(real);
    return true;
}

bool el_os_list(el_buffer *names, const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    for (;;) {
        errno = 0; /* to tell an error from the end of the folder */
        const struct dirent *entry = readdir(entries);
        if (!entry)
            break;
        el_put_str(names, (el_str){entry->d_name, strlen(entry->d_name) + 1});
    }
    const int error = errno;
    closedir(entries);
    errno = error;
    return !error;
}

uint64_t el_os_free_space(const char *folder)
{
    struct statvfs s;
    return statvfs(folder, &s) == 0 && s.f_blocks ? (uint64_t)s.f_bavail * s.f_frsize : UINT64_MAX;
}

bool el_os_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

bool el_os_make_private_folder(const char *path)
{
    return mkdir(path, 0700) == 0;
}

bool el_os_remove_folder(const char *path)
{
    return rmdir(path) == 0;
}

bool el_os_remove(const char *path)
{
    return unlink(path) == 0;
}

bool el_os_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

void el_os_copy_permissions(const char *to, const char *from)
{
    struct stat s;
    if (stat(from, &s) == 0)
        (void)chmod(to, (s.st_mode & 0777) | S_IRUSR | S_IWUSR);
}

bool el_os_link(const char *path, const char *target)
{
    if (symlink(target, path) == 0)
        return true;
    if (errno == EPERM || is_unsupported())
        errno = ENOSYS;
    return false;
}

bool el_os_read_link(el_buffer *target, const char *path)
{
    char text[MAX_PATH_BYTES];
    const ssize_t size = readlink(path, text, sizeof text);
    el_put_str(target, (el_str){text, size > 0 ? (size_t)size : 0});
    return size > 0;
}

long el_os_process_id(void)
{
    return getpid();
}

/* ---- Descriptors ---- */

int el_os_open(const char *path, el_os_mode mode)
{
    enum { APPEND = O_WRONLY | O_CREAT | O_APPEND };
    static const int flags[] = {[EL_OS_READ] = O_RDONLY,
                                [EL_OS_INSPECT] = O_RDONLY | O_NONBLOCK,
                                [EL_OS_APPEND] = APPEND,
                                [EL_OS_APPEND_PRIVATE] = APPEND};
    return open(path, flags[mode] | O_CLOEXEC, mode == EL_OS_APPEND_PRIVATE ? 0600 : 0666);
}

int el_os_open_temporary(void)
{
#if defined(__linux__)
    return memfd_create("eligo", MFD_CLOEXEC);
#else
    char path[] = "/tmp/eligo-XXXXXX";
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
#endif
}

int el_os_duplicate(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

void el_os_close(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

bool el_os_stat_open(el_os_status *status, int descriptor)
{
    struct stat s;
    return convert_status(status, fstat(descriptor, &s), &s);
}

#define RETURN_UNINTERRUPTED(call)        \
    do {                                  \
        const ssize_t moved = (call);     \
        if (moved >= 0 || errno != EINTR) \
            return moved;                 \
    } while (true)

ptrdiff_t el_os_read(int descriptor, void *out, size_t size)
{
    RETURN_UNINTERRUPTED(read(descriptor, out, el_min(size, MAX_TRANSFER)));
}

ptrdiff_t el_os_read_at(int descriptor, void *out, size_t size, uint64_t offset)
{
    RETURN_UNINTERRUPTED(pread(descriptor, out, el_min(size, MAX_TRANSFER), (off_t)offset));
}

ptrdiff_t el_os_write(int descriptor, const void *data, size_t size)
{
    RETURN_UNINTERRUPTED(write(descriptor, data, el_min(size, MAX_TRANSFER)));
}

bool el_os_would_wait(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 0;
}

bool el_os_cut(int descriptor, uint64_t size)
{
    return ftruncate(descriptor, (off_t)size) == 0;
}

bool el_os_sync(int descriptor)
{
    return fsync(descriptor) == 0 || errno == EINVAL || is_unsupported();
}

bool el_os_try_lock(int descriptor)
{
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EINTR)
        errno = EAGAIN;
    else if (errno == ENOLCK || is_unsupported())
        errno = ENOSYS;
    return false;
}

/* ---- Memory ---- */

const void *el_os_map(int descriptor, uint64_t size)
{
    const void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    return data == MAP_FAILED ? NULL : data;
}

void el_os_unmap(const void *data, uint64_t size)
{
    munmap((void *)data, size);
}

void *el_os_new_pages(size_t size)
{
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= HUGE_PAGE)
        madvise(data, size, MADV_HUGEPAGE);
#endif
    return data;
}

void el_os_free_pages(void *data, size_t size)
{
    munmap(data, size);
}
