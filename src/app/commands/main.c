/* The eligo program: finds the command, and turns its failure into a message and a status. */
#include <stdio.h>
#include <string.h>

#include "app/commands/commands.h"
#include "app/terminal/output.h"
#include "base/program/program.h"

enum { DONE, FAILED, BAD_INPUT };

const cli_command *const cli_commands[] = {
    &cli_ask,     &cli_serve, &cli_batch,     &cli_review,   &cli_watch, &cli_eval,
    &cli_compare, &cli_learn, &cli_calibrate, &cli_route,    &cli_mcp,   &cli_pull,
    &cli_models,  &cli_info,  &cli_bench,     &cli_generate, NULL};

static void print_overview(FILE *to)
{
    fputs("Eligo runs decision models: it gives a probability for every allowed answer.\n\n"
          "Usage: eligo COMMAND [FLAGS]\n\n",
          to);
    for (size_t i = 0; cli_commands[i]; i++)
        fprintf(to, "  %-10s %s\n", cli_commands[i]->name, cli_commands[i]->summary);
    fputs("\n`eligo COMMAND --help` describes one, and `eligo --version` gives the version.\n", to);
}

static bool find_command(const cli_command **command, const char *name, el_error *err)
{
    for (size_t i = 0; cli_commands[i]; i++) {
        *command = cli_commands[i];
        if (strcmp(name, cli_commands[i]->name) == 0)
            return true;
    }
    for (size_t i = 0; cli_commands[i]; i++)
        if (el_is_near(name, cli_commands[i]->name))
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "there is no command \"%.100s\"; did you mean `eligo %s`?", name,
                           cli_commands[i]->name);
    return el_fail(err, ELIGO_ERR_ARGUMENT,
                   "there is no command \"%.100s\"; `eligo --help` lists them", name);
}

static bool run(char **argv, size_t argc, el_error *err)
{
    const bool help = !strcmp(*argv, "help") || !strcmp(*argv, "--help") || !strcmp(*argv, "-h");
    const cli_command *command;
    cli_args args = {0};
    if (help && argc == 1) {
        print_overview(stdout);
        return true;
    }
    if (strcmp(*argv, "--version") == 0) {
        printf("eligo %s\n", eligo_version());
        return true;
    }
    bool ok = find_command(&command, argv[help], err) &&
              (help || cli_parse(&args, command, argv + 1, argc - 1, err));
    if (ok && (help || cli_value(&args, "help")))
        cli_print_help(command);
    else if (ok)
        ok = command->run(&args, err);
    cli_args_free(&args);
    return ok;
}

int main(int argc, char **argv)
{
    el_error err;
    if (argc < 2) {
        print_overview(stderr);
        return BAD_INPUT;
    }
    el_arena arena = {0};
    const bool ok = el_begin_program(&argc, &argv, &arena, &err) &&
                    run(argv + 1, (size_t)argc - 1, &err) && cli_flush(&err);
    el_arena_free(&arena);
    if (ok)
        return DONE;
    cli_say("%s", err.message);
    const bool bad_input = err.status == ELIGO_ERR_ARGUMENT || err.status == ELIGO_ERR_REQUEST ||
                           err.status == ELIGO_ERR_TOO_LONG || err.status == ELIGO_ERR_MEDIA ||
                           *err.field;
    return bad_input ? BAD_INPUT : FAILED;
}
