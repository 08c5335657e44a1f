/* Compatibility with llama-server's command line. */
#ifndef SV_LLAMA_FLAGS_H
#define SV_LLAMA_FLAGS_H

#include "app/commands/args.h"

/* A cli_command's `rewrite`. It translates llama-server's flags to ours, and drops with one notice
 * those that mean nothing here. Those that would change a model's answers, such as --lora, are left
 * for the parser to refuse. */
bool sv_rewrite_llama_flags(char **argv, size_t *argc, el_arena *arena, el_error *err);

#endif
