/* Results go to standard output, for people or as JSON. Messages go to standard error. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "app/commands/args.h"
#include "base/json.h"

/* Whether results are to be JSON: in a pipe, or with --json. */
bool cli_wants_json(const cli_args *args);

/* Writes the text as it is, and frees it. Fails if memory ran out while it was made. */
bool cli_print_text(FILE *to, el_buffer *text, el_error *err);

/* Fails if writing `output` would overwrite an input: a positional argument (standard input if
 * there are none), or the file that one of `flags` names. */
bool cli_check_output(const cli_args *args, const char *output, const char *const *flags,
                      size_t count, el_error *err);

/* Fails now if cli_save() would be refused later. NULL passes. */
bool cli_check_writable(const char *path, el_error *err);

/* Replaces a regular file atomically. A device or a pipe is written to directly. */
bool cli_save(const char *path, el_str content, el_error *err);

/* Fails if any output was lost, as on a full disk. */
bool cli_flush(el_error *err);

/* Prints "eligo: <message>" on standard error. */
void cli_say(const char *format, ...) EL_PRINTF(1, 2);

/* Says so if the file was taken for Windows-1252. */
void cli_say_if_legacy(const char *path, bool is_legacy);

/* Says that each of those flags that was given has no effect, "since" `reason`. `names` is a list
 * such as "threads, precision". */
void cli_say_ignored(const cli_args *args, const char *names, const char *reason);

/* The same for a whole list of flags. */
void cli_say_all_ignored(const cli_args *args, const cli_flag *flags, const char *reason);

/* cli_say() as a callback, for a hub or a wb_observer. It has no use for `context`. */
void cli_notice(void *context, const char *message);

/* Appends a size such as "724 MB". */
void cli_put_bytes(el_buffer *out, double bytes);

/* Appends a bar `cells` wide, of which `share` is filled. */
void cli_put_bar(el_buffer *out, double share, int cells);

#endif
