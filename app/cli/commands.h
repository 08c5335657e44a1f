/* The program's commands, each in a file of its name. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/args.h"

extern const cli_command cli_ask, cli_watch, cli_pull, cli_models, cli_info, cli_bench;

#endif
