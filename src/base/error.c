#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

void el_error_set(el_error *err, eligo_status status, const char *format, ...)
{
    el_error fresh = {.status = status}; /* an argument may point into *err */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    el_utf8_make_printable(fresh.message);
    *err = fresh;
}

void el_error_prefix(el_error *err, const char *format, ...)
{
    char place[512];
    va_list args;
    va_start(args, format);
    vsnprintf(place, sizeof place, format, args);
    va_end(args);

    el_error joined;
    el_error_set(&joined, err->status, "%s: %s", place, err->message);
    memcpy(err->message, joined.message, sizeof err->message);
}

void el_error_from_errno(el_error *err, const char *subject)
{
    /* strerror() follows the locale and need not be safe in threads. */
    static const struct {
        int number;
        eligo_status status;
        const char *text;
    } reasons[] = {
        {ENOENT, ELIGO_ERR_NOT_FOUND, "no such file or folder"},
        {ENOTDIR, ELIGO_ERR_NOT_FOUND, "a part of the path is not a folder"},
        {ENOMEM, ELIGO_ERR_MEMORY, "out of memory"},
        {EACCES, ELIGO_ERR_IO, "permission denied"},
        {EPERM, ELIGO_ERR_IO, "operation not permitted"},
        {EISDIR, ELIGO_ERR_IO, "is a folder"},
        {EBUSY, ELIGO_ERR_IO, "in use by another program"},
        {EEXIST, ELIGO_ERR_IO, "already exists"},
        {ENOSPC, ELIGO_ERR_IO, "no space left on the disk"},
#ifdef EDQUOT
        {EDQUOT, ELIGO_ERR_IO, "disk quota exceeded"},
#endif
        {EFBIG, ELIGO_ERR_IO, "file too large"},
        {EROFS, ELIGO_ERR_IO, "read-only file system"},
        {EMFILE, ELIGO_ERR_IO, "too many open files"},
        {ELOOP, ELIGO_ERR_IO, "too many symbolic links"},
        {ENAMETOOLONG, ELIGO_ERR_IO, "name too long"},
        {EPIPE, ELIGO_ERR_IO, "broken pipe"},
        {EIO, ELIGO_ERR_IO, "input/output error"},
    };
    const int number = errno;
    for (size_t i = 0; i < EL_COUNT(reasons); i++) {
        if (reasons[i].number == number) {
            el_error_set(err, reasons[i].status, "%.700s: %s", subject, reasons[i].text);
            return;
        }
    }
    el_error_set(err, ELIGO_ERR_IO, "%.700s: system error %d", subject, number);
}

bool el_fail_input(el_error *err)
{
    if (err->status == ELIGO_ERR_NOT_FOUND)
        err->status = ELIGO_ERR_ARGUMENT;
    return false;
}
