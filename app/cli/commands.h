/* The program's commands. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/args.h"

extern const cli_command cli_ask, cli_serve, cli_watch, cli_pull, cli_models, cli_info, cli_bench;

#endif
