/* Shared libraries that are opened at run time. */
#ifndef EL_MODULE_H
#define EL_MODULE_H

#include "base/buffer.h"

/* How the file of a plug-in ends. */
#if defined(_WIN32)
#define EL_MODULE_ENDING ".dll"
#else
#define EL_MODULE_ENDING ".so"
#endif

typedef struct el_module el_module;
typedef void el_any_function(void);

/* Appends the absolute path of the program or library that this code is linked into, without links.
 * False if the system does not say. */
bool el_own_module_path(el_buffer *out);

/* It stays loaded until the process ends. `path` is absolute. */
bool el_module_open(el_module **module, const char *path, el_error *err);

/* NULL if it exports none of that name. */
el_any_function *el_module_function(el_module *module, const char *name);

#endif
