/* The system abstraction layer, private to base/: posix/ and windows/ each define it. Paths are
 * UTF-8. A failure sets errno, and a call that a signal interrupts (EINTR) is retried. */
#ifndef EL_OS_H
#define EL_OS_H

#include "base/buffer.h"

#if defined(_WIN32)
#define EL_SEPARATORS "/\\"
#else
#define EL_SEPARATORS "/"
#endif

enum { EL_STANDARD_INPUT, EL_STANDARD_OUTPUT };

/* ---- Paths ---- */

typedef struct {
    bool folder, regular;
    bool world_readable; /* never on Windows */
    uint64_t size, device, number;
    /* When its content last changed, and when anything about it did. Only equality means much. */
    uint64_t written, touched;
} el_os_status;

bool el_os_stat(el_os_status *status, const char *path); /* follows links */
bool el_os_is_real_folder(const char *path);             /* false for a link to one */
/* The length of a path's root, such as "/" or "C:\", or 0 if it has none. */
size_t el_os_root_size(const char *path);
bool el_os_working_folder(el_buffer *out);
bool el_os_real_path(el_buffer *out, const char *path); /* absolute, and without links */
/* Appends the name of each entry, with its NUL. */
bool el_os_list(el_buffer *names, const char *folder);
uint64_t el_os_free_space(const char *folder); /* UINT64_MAX if that is unknown */

bool el_os_make_folder(const char *path);
bool el_os_make_private_folder(const char *path); /* as EL_OS_APPEND_PRIVATE */
bool el_os_remove_folder(const char *path);
bool el_os_remove(const char *path);
bool el_os_rename(const char *from, const char *to); /* replaces `to` */
/* Gives `to` the permissions of `from`, where the file system has any. */
void el_os_copy_permissions(const char *to, const char *from);
/* Creates a symbolic link. Fails with ENOSYS if the file system has none. */
bool el_os_link(const char *path, const char *target);
bool el_os_read_link(el_buffer *target, const char *path);
long el_os_process_id(void);

/* ---- File descriptors: -1 after a failure, and never inherited by a child ---- */

/* EL_OS_INSPECT opens for reading, without blocking on a named pipe that has no writer. A file
 * that EL_OS_APPEND_PRIVATE creates is for its owner alone; on Windows it has its folder's
 * permissions. */
typedef enum { EL_OS_READ, EL_OS_INSPECT, EL_OS_APPEND, EL_OS_APPEND_PRIVATE } el_os_mode;

int el_os_open(const char *path, el_os_mode mode);
int el_os_open_temporary(void); /* the file is deleted on close */
int el_os_duplicate(int descriptor);
void el_os_close(int descriptor);
bool el_os_stat_open(el_os_status *status, int descriptor);

/* These return the number of bytes transferred, or -1. */
ptrdiff_t el_os_read(int descriptor, void *out, size_t size);
ptrdiff_t el_os_read_at(int descriptor, void *out, size_t size, uint64_t offset);
ptrdiff_t el_os_write(int descriptor, const void *data, size_t size);

bool el_os_would_wait(int descriptor); /* whether a read would block */
bool el_os_cut(int descriptor, uint64_t size);
bool el_os_sync(int descriptor);
/* Fails with EAGAIN if someone else holds the lock, and with ENOSYS if the file system has no
 * locks. */
bool el_os_try_lock(int descriptor);

/* ---- Memory; NULL after a failure ---- */

const void *el_os_map(int descriptor, uint64_t size);
void el_os_unmap(const void *data, uint64_t size);
void *el_os_new_pages(size_t size);
void el_os_free_pages(void *data, size_t size);

#endif
