/* How the workbench, which prints nothing, tells its caller what is going on. */
#ifndef WB_OBSERVER_H
#define WB_OBSERVER_H

#include "base/error.h"

/* Zeroed, it hears nothing. */
typedef struct {
    /* A sentence that the user should see. It is safe to print. */
    void (*notice)(void *context, const char *message);
    /* `done` rows or cases are finished, which is the fraction `share`, or -1 if that is not
     * known. */
    void (*progress)(void *context, uint64_t done, double share);
    /* Progress now counts something else, such as "fits", from 0. */
    void (*begin)(void *context, const char *noun);
    /* Whether to give up. A run that can be resumed stays so. */
    bool (*is_stopped)(void *context);
    void *context;
} wb_observer;

void wb_notice(const wb_observer *observer, const char *format, ...) EL_PRINTF(2, 3);
void wb_progress(const wb_observer *observer, uint64_t done, double share);
void wb_begin(const wb_observer *observer, const char *noun);

/* Fails with ELIGO_ERR_CANCELLED once the observer wants the work to stop. */
bool wb_go_on(const wb_observer *observer, el_error *err);

#endif
