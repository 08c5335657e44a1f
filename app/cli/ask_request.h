/* The request that a command line stands for. */
#ifndef CLI_ASK_REQUEST_H
#define CLI_ASK_REQUEST_H

#include "base/buffer.h"
#include "cli/args.h"

extern const cli_flag cli_request_flags[];

/* Appends the request as JSON, from the file that the arguments name or from their flags, and
 * checks it. */
bool cli_read_request(el_buffer *request, const cli_args *args, el_error *err);

/* The same for a file alone; "-" is standard input. */
bool cli_read_request_file(el_buffer *request, const char *path, el_error *err);

#endif
