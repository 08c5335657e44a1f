/* ggml's warnings and errors. They alone say why a driver did not start, or why a graph failed. */
#ifndef GG_LOG_H
#define GG_LOG_H

#include "base/error.h"

/* Keeps the latest ones from now on, and prints them only if ggml aborts. */
void gg_log_start(void);

/* Adds them to an error's message, and forgets them. Returns false. */
bool gg_add_log(el_error *err);

void gg_log_forget(void);

#endif
