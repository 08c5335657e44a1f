/* ggml's Vulkan back end throws C++ exceptions through its C interface, as when a GPU lacks a
 * feature or its driver has reset it. Uncaught, they would end the process. */
#ifndef GG_EXCEPTIONS_H
#define GG_EXCEPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `work`. If that throws, it returns true, with the exception's message in `what`. */
bool gg_throws(void (*work)(void *context), void *context, char *what, size_t size);

#ifdef __cplusplus
}
#endif

#endif
