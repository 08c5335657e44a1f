/* The program's commands. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "app/commands/args.h"

extern const cli_command cli_ask, cli_batch, cli_eval, cli_compare, cli_learn, cli_review,
    cli_calibrate, cli_serve, cli_route, cli_watch, cli_pull, cli_models, cli_info, cli_bench,
    cli_mcp, cli_generate;

/* All of them, ending with NULL. */
extern const cli_command *const cli_commands[];

#endif
