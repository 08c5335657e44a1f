/* What a program may ask of the system, and a library may not. */
#ifndef EL_PROGRAM_H
#define EL_PROGRAM_H

#include "base/buffer.h"

/* Makes the arguments and the console UTF-8, and the standard streams binary. */
bool el_begin_program(int *argc, char ***argv, el_arena *arena, el_error *err);

bool el_terminal_reads_utf8(void);

/* The path by which it starts itself again. NULL on failure. */
const char *el_own_program(el_arena *arena);

bool el_set_environment(const char *name, const char *value);

/* Between the folders of the PATH. */
char el_path_list_mark(void);

/* The first Ctrl-C or request to end calls `handler`, in a signal handler or another thread. The
 * second ends the process. */
void el_catch_interrupts(void (*handler)(int signal));

enum { EL_CAMERA_WORDS = 7 };

/* FFmpeg's words for a camera, up to a NULL. `name` is the system's, or "" for the first. */
bool el_camera_words(const char *words[EL_CAMERA_WORDS], const char *name, el_arena *arena,
                     el_error *err);

#endif
