/* A finished file is replaced only by a finished file. A run writes to OUTPUT.partial, and that
 * takes the output's place at the end. */
#ifndef WB_FINISHED_H
#define WB_FINISHED_H

#include "base/memory.h"
#include "workbench/observer.h"

#define WB_PARTIAL ".partial"
#define WB_TAUGHT ".taught" /* these two are beside it while a student helps */
#define WB_STUDENT ".student"

/* For an output that cannot be appended to, such as a workbook: makes the new file `packed` from
 * the partial one. The same rows give the same bytes. */
typedef bool wb_pack_fn(const char *partial, const char *packed, const wb_observer *observer,
                        el_error *err);

/* Whether the output is a pipe, a device or standard output, which are written to directly. */
bool wb_is_stream(const char *output);

/* Whether its name ends as a workbook's, an archive's or another binary file's does. */
bool wb_promises_another_format(const char *output);

/* The file that writing to `output` would change: its target, if it is a link. */
const char *wb_target_of(const char *output, el_arena *arena);

/* Renames `partial` to `output`. Unless the file that is there `is_untouched` since Eligo wrote it,
 * or equals the new one, it is kept under a free name such as sorted.kept-1.csv, with a notice. */
bool wb_replace_finished(const char *partial, const char *output, bool is_untouched,
                         const wb_observer *observer, el_error *err);

#endif
