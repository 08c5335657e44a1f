/* A workbook's container: a zip archive whose parts are XML. */
#ifndef XL_PACKAGE_H
#define XL_PACKAGE_H

#include "base/buffer.h"

/* Zeroed, it can be closed. */
typedef struct {
    struct zip *zip;
    uint64_t max_part_bytes;
} xl_package;

/* `bytes` must outlast it. Close it even after a failure. */
bool xl_package_open(xl_package *package, el_str bytes, el_error *err);
void xl_package_close(xl_package *package);

bool xl_has_part(const xl_package *package, const char *name);

typedef struct xl_part xl_part;

/* They get names without a namespace's prefix, and fail by setting the error that the part is
 * being read with. `end` may be NULL. */
typedef struct {
    bool (*start)(void *context, xl_part *part, const char *name, const char **attributes);
    bool (*end)(void *context, xl_part *part, const char *name);
    void *context;
} xl_handlers;

/* Fails at once if it would unpack to more than the package's limit, or than `max_bytes`. Close it
 * even after a failure. */
bool xl_part_open(xl_part **part, const xl_package *package, const char *name, uint64_t max_bytes,
                  xl_handlers handlers, el_error *err);
/* Calls the handlers until one pauses it, or the part has ended. */
bool xl_part_read(xl_part *part, bool *ended, el_error *err);
void xl_part_close(xl_part *part);

/* All three of those, for a part that is held in memory. */
bool xl_read_part(const xl_package *package, const char *name, xl_handlers handlers, el_error *err);

/* ---- For handlers ---- */

void xl_pause(xl_part *part);
/* Appends character data to `text` from now on, or to nothing if that is NULL. */
void xl_collect(xl_part *part, el_buffer *text);
/* By its name without a prefix. "" if there is none. */
const char *xl_attribute(const char **attributes, const char *name);

#define xl_fail_damaged(err, ...)                                                          \
    (el_error_set(err, ELIGO_ERR_REQUEST, __VA_ARGS__), el_fail_in(err, "the workbook is " \
                                                                        "damaged"))

#endif
