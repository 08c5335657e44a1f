#include "app/commands/args.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"

static const cli_flag common_flags[] = {
    {"json", CLI_SWITCH, "", "write JSON, as in a pipe, even to a terminal"},
    {"help", CLI_SWITCH, "", "show this help", .letter = 'h'},
    {NULL}};

/* The command's flags, then the common ones. NULL after the last. */
const cli_flag *cli_flag_at(const cli_command *command, size_t index)
{
    for (const cli_flag *const *list = command->flags; *list; list++)
        for (const cli_flag *flag = *list; flag->name; flag++)
            if (index-- == 0)
                return flag;
    return common_flags[index].name ? &common_flags[index] : NULL;
}

static const cli_flag *find_flag(const cli_command *command, const char *word)
{
    for (size_t i = 0; word[0] == '-' && cli_flag_at(command, i); i++) {
        const cli_flag *flag = cli_flag_at(command, i);
        if (word[1] == '-' ? el_str_is((el_str){word + 2, strcspn(word + 2, "=")}, flag->name)
                           : word[1] && word[1] == flag->letter && !word[2])
            return flag;
    }
    return NULL;
}

/* A value may start with one dash, as the level "-1" does. */
static bool ends_values(const cli_command *command, const char *word)
{
    return el_str_starts(el_str_of(word), "--") || find_flag(command, word);
}

static bool refuse_unknown(const cli_command *command, const char *word, el_error *err)
{
    for (size_t i = 0; cli_flag_at(command, i); i++) {
        const cli_flag *flag = cli_flag_at(command, i);
        if (el_is_near(word + strspn(word, "-"), flag->name))
            return el_fail(err, ELIGO_ERR_ARGUMENT, "there is no flag %.100s; did you mean --%s?",
                           word, flag->name);
    }
    return el_fail(err, ELIGO_ERR_ARGUMENT, "there is no flag %.100s; see `eligo %s --help`", word,
                   command->name);
}

/* Reads the flag at argv[*at] with its values, and leaves *at on the last of them. */
static bool read_flag(cli_args *args, const cli_command *command, char **argv, size_t argc,
                      size_t *at, el_error *err)
{
    const char *attached = strchr(argv[*at], '=');
    const cli_flag *flag = find_flag(command, argv[*at]);
    if (!flag)
        return refuse_unknown(command, argv[*at], err);
    if (!flag->repeats && cli_value(args, flag->name))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--%s is given twice", flag->name);
    if (attached && flag->arity == CLI_SWITCH)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--%s takes no value", flag->name);

    const size_t max_values = flag->arity == CLI_MANY_VALUES ? argc : flag->arity == CLI_ONE_VALUE;
    cli_given *given = &args->flags[args->flag_count++];
    *given = (cli_given){.flag = flag, .values = args->storage + *at};
    if (attached)
        given->values[given->count++] = attached + 1;
    /* The first value may be anything but a known flag, so that a state can start with dashes, as a
     * diff does. */
    while (given->count < max_values && *at + 1 < argc) {
        const char *next = argv[*at + 1];
        if (given->count ? ends_values(command, next) : find_flag(command, next) != NULL)
            break;
        given->values[given->count++] = next;
        *at += 1;
    }
    return given->count || !max_values ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "--%s needs a value: --%s %s", flag->name, flag->name,
                   flag->values);
}

bool cli_parse(cli_args *args, const cli_command *command, char **argv, size_t argc, el_error *err)
{
    *args = (cli_args){.flags = el_new(argc, sizeof *args->flags),
                       .words = el_new(argc, sizeof *args->words),
                       .storage = el_new(argc, sizeof *args->storage)};
    if (!args->flags || !args->words || !args->storage)
        return el_fail_memory(err);
    if (command->rewrite && !command->rewrite(argv, &argc, &args->arena, err))
        return false;
    bool only_words = false;
    for (size_t at = 0; at < argc; at++) {
        if (!only_words && strcmp(argv[at], "--") == 0)
            only_words = true;
        else if (only_words || argv[at][0] != '-' || !argv[at][1])
            args->words[args->word_count++] = argv[at];
        else if (!read_flag(args, command, argv, argc, &at, err))
            return false;
    }
    return args->word_count <= command->max_words ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "\"%.100s\" is one word too many (put text with spaces in quotes); the form is: "
                   "eligo %s %s",
                   args->words[command->max_words], command->name, command->usage);
}

void cli_args_free(cli_args *args)
{
    free(args->flags);
    free(args->words);
    free(args->storage);
    el_arena_free(&args->arena);
}

const char *cli_value(const cli_args *args, const char *name)
{
    return cli_nth_value(args, name, 0);
}

const char *cli_nth_value(const cli_args *args, const char *name, size_t number)
{
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++)
        if (strcmp(given->flag->name, name) == 0 && number-- == 0)
            return given->count ? given->values[0] : "";
    return NULL;
}

bool cli_count(size_t *count, const cli_args *args, const char *name, size_t max, el_error *err)
{
    const char *text = cli_value(args, name);
    uint64_t number;
    if (!text)
        return true;
    if (!el_parse_unsigned(el_str_of(text), &number) || number < 1 || number > max)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--%s cannot be \"%.100s\"; it takes a number from 1 to %zu", name, text,
                       max);
    *count = number;
    return true;
}

bool cli_share(double *share, const cli_args *args, const char *name, el_error *err)
{
    const char *text = cli_value(args, name);
    return !text || (el_parse_real(share, el_str_of(text)) && *share <= 1) ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "--%s cannot be \"%.100s\"; it takes a number from 0 to 1, such as 0.9 or 90%%",
                   name, text);
}

void cli_print_help(const cli_command *command)
{
    printf("Usage: eligo %s %s\n\n%s.\n\n", command->name, command->usage, command->summary);
    for (size_t i = 0; cli_flag_at(command, i); i++) {
        const cli_flag *flag = cli_flag_at(command, i);
        char form[64];
        snprintf(form, sizeof form, "--%s %s", flag->name, flag->values);
        if (flag->letter)
            printf("  -%c, %-30s %s\n", flag->letter, form, flag->help);
        else
            printf("      %-30s %s\n", form, flag->help);
    }
    printf("\n%s", command->details);
}
