/* All calls that may reach a driver are made through here. */
#ifndef GG_GUARD_H
#define GG_GUARD_H

#include "base/error.h"

/* What `work` returns. If ggml throws an exception in it, that is an error of `device`, and what
 * `work` had only in its own variables is lost. */
bool gg_guarded(bool (*work)(void *context), void *context, const char *device, el_error *err);

#endif
