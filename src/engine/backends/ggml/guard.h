/* All calls that may reach a driver are made through here. */
#ifndef GG_GUARD_H
#define GG_GUARD_H

#include "base/error.h"

/* What `work` returns. If ggml throws an exception in it, that is an error of `device`, and what
 * `work` had only in its own variables is lost. */
bool gg_guarded(bool (*work)(void *context), void *context, const char *device, el_error *err);

/* For cleaning up after a device that may have failed: it ignores an exception. */
void gg_try(void (*work)(void *context), void *context);

/* A host need not close its models, or stop its threads, before it exits. After this, exiting waits
 * for the guarded work to stop before ggml's globals go. With `freeing`, it then frees the devices'
 * memory, since Metal aborts if any remains.
 *
 * Handlers run in reverse order, so call it once graphs have run, and have made those globals. */
void gg_prepare_for_exit(bool freeing);

/* Whether the process waits to exit. Guarded work that has not begun by then fails. */
bool gg_is_exiting(void);

#endif
