/* llama-server's command line. */
#ifndef SV_LLAMA_FLAGS_H
#define SV_LLAMA_FLAGS_H

#include "app/commands/args.h"

/* A cli_command's `rewrite`. Its flags become ours, or are dropped with one notice if they mean
 * nothing here. Those that would change a model's answers, such as --lora, stay and are refused. */
bool sv_rewrite_llama_flags(char **argv, size_t *argc, el_arena *arena, el_error *err);

#endif
