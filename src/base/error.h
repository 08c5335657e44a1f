/* Failures. A function that can fail returns false and fills the caller's el_error. */
#ifndef EL_ERROR_H
#define EL_ERROR_H

#include <stdbool.h>

#include "eligo.h"

#define EL_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define EL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The libraries and the program each have their own. What passes between them is an eligo_error. */
typedef struct {
    eligo_status status;
    uint64_t limit;
    char message[1024];
    char field[256];
    char question[256];
} el_error;

/* Replaces all of *err. The message is made safe to print: valid UTF-8, no control characters. */
void el_error_set(el_error *err, eligo_status status, const char *format, ...) EL_PRINTF(3, 4);

/* Puts "<text>: " before the message, to say where the fault is. */
void el_error_prefix(el_error *err, const char *format, ...) EL_PRINTF(2, 3);

/* Reports errno as "<subject>: <reason>". */
void el_error_from_errno(el_error *err, const char *subject);

/* For a file that the user named: if it is missing, that becomes ELIGO_ERR_ARGUMENT, since
 * ELIGO_ERR_NOT_FOUND means a model. Returns false. */
bool el_fail_input(el_error *err);

/* A cancellation check, which long-running work polls. A zeroed el_stop never cancels. Once `asked`
 * has returned true, it must keep doing so. */
typedef struct {
    bool (*asked)(void *context);
    void *context;
} el_stop;

static inline bool el_stopped(el_stop stop)
{
    return stop.asked && stop.asked(stop.context);
}

#define EL_OUT_OF_MEMORY                                       \
    {                                                          \
        .status = ELIGO_ERR_MEMORY, .message = "out of memory" \
    }

/* These set the error and evaluate to false, as in `return ok || el_fail(...)`. */
#define el_fail(err, ...) (el_error_set(err, __VA_ARGS__), false)
#define el_fail_in(err, ...) (el_error_prefix(err, __VA_ARGS__), false)
#define el_fail_errno(err, subject) (el_error_from_errno(err, subject), false)
#define el_fail_null(err) el_fail(err, ELIGO_ERR_ARGUMENT, "an argument is NULL")
#define el_fail_memory(err) el_fail(err, ELIGO_ERR_MEMORY, "out of memory")
#define el_fail_stopped(err) el_fail(err, ELIGO_ERR_CANCELLED, "the work was stopped")
/* The same for input that exceeds a limit. Records the limit in the error. */
#define el_fail_over(err, status, max, ...) \
    (el_error_set(err, status, __VA_ARGS__), (err)->limit = (max), false)

#endif
