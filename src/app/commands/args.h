/* Commands and their flags. One table drives both the parser and the help. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include "base/error.h"
#include "base/memory.h"

typedef enum { CLI_SWITCH, CLI_ONE_VALUE, CLI_MANY_VALUES } cli_arity;

typedef struct {
    const char *name; /* without the dashes; NULL ends a list */
    cli_arity arity;
    const char *values; /* the placeholder in the help, such as "FILE" */
    const char *help;
    char letter;
    bool repeats;
} cli_flag;

/* A flag as it was given. */
typedef struct {
    const cli_flag *flag;
    const char **values;
    size_t count;
} cli_given;

typedef struct {
    cli_given *flags; /* in the order given */
    size_t flag_count;
    const char **words; /* the positional arguments */
    size_t word_count;
    const char **storage;
    el_arena arena;
} cli_args;

typedef struct {
    const char *name, *summary, *usage;
    const char *details;       /* ends the help */
    const cli_flag *flags[12]; /* lists of them, up to a NULL */
    size_t max_words;
    bool (*run)(const cli_args *args, el_error *err);
    /* An optional hook that may change and drop arguments before they are parsed. New strings go in
     * `arena`. */
    bool (*rewrite)(char **argv, size_t *argc, el_arena *arena, el_error *err);
} cli_command;

/* Reads what follows the command's name. Free the arguments even after a failure. */
bool cli_parse(cli_args *args, const cli_command *command, char **argv, size_t argc, el_error *err);
void cli_args_free(cli_args *args);

/* A flag's first value, "" for a switch, or NULL if it was not given. */
const char *cli_value(const cli_args *args, const char *name);

/* The value of a repeated flag's nth occurrence, from 0, or NULL. */
const char *cli_nth_value(const cli_args *args, const char *name, size_t number);

/* Reads a flag's whole number, from 1 to `max`. *count stays as it is without the flag. */
bool cli_count(size_t *count, const cli_args *args, const char *name, size_t max, el_error *err);

/* The same for a number from 0 to 1, which may be given in per cent. */
bool cli_share(double *share, const cli_args *args, const char *name, el_error *err);

/* Iterates over a command's flags, including --json and --help. NULL after the last. */
const cli_flag *cli_flag_at(const cli_command *command, size_t index);

void cli_print_help(const cli_command *command);

#endif
