/* System calls for the program only. They affect the whole process, so the libraries must not use
 * them. */
#ifndef EL_PROGRAM_H
#define EL_PROGRAM_H

#include "base/buffer.h"

/* Makes the arguments and the console UTF-8, and the standard streams binary. */
bool el_begin_program(int *argc, char ***argv, el_arena *arena, el_error *err);

bool el_terminal_reads_utf8(void);

/* The path of this executable, for starting it again. NULL on failure. */
const char *el_own_program(el_arena *arena);

bool el_set_environment(const char *name, const char *value);

/* The character that separates the folders in PATH. */
char el_path_list_mark(void);

/* The first Ctrl-C or SIGTERM calls `handler`, in a signal handler or on another thread. The second
 * ends the process. */
void el_catch_interrupts(void (*handler)(int signal));

enum { EL_CAMERA_WORDS = 7 };

/* FFmpeg's input arguments for a camera, ending with NULL. `name` is the system's name for it, or
 * "" for the first camera. */
bool el_camera_words(const char *words[EL_CAMERA_WORDS], const char *name, el_arena *arena,
                     el_error *err);

#endif
