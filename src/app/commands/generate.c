/* eligo generate: the man page and the shells' completions, from the table of commands. */
#include <stdio.h>

#include "app/commands/commands.h"
#include "app/terminal/output.h"

/* Puts `escape` before each of the characters in `special`. */
static void put_escaped(const char *text, const char *special, const char *escape)
{
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? escape : "", *text);
}

/* If a flag's values are a fixed list such as "int8|bf16|f32", prints them with spaces between and
 * returns true. An upper-case placeholder ends the list. */
static bool put_choices(const cli_flag *flag, const char *before, const char *after)
{
    if (!strchr(flag->values, '|') || *flag->values < 'a')
        return false;
    fputs(before, stdout);
    for (const char *c = flag->values; *c && !(*c == '|' && c[1] < 'a'); c++)
        putchar(*c == '|' ? ' ' : *c);
    fputs(after, stdout);
    return true;
}

static void put_roff(const char *text)
{
    bool line_start = true;
    for (; *text; text++) {
        if (line_start)
            fputs("\\&", stdout);
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else
            putchar(*text);
        line_start = *text == '\n';
    }
    putchar('\n');
}

static void man(void)
{
    printf(".TH ELIGO 1 \"\" \"Eligo %s\"\n.SH NAME\neligo \\- run decision models\n"
           ".SH SYNOPSIS\n.B eligo\nCOMMAND [FLAGS]\n.SH DESCRIPTION\n"
           "Given a state and typed questions, a decision model gives a probability for every\n"
           "allowed answer. On a terminal, output is for people, and in a pipe it is JSON.\n"
           ".SH EXIT STATUS\n0 if done, 1 after a failure, and 2 for wrong usage or bad input.\n"
           ".SH COMMANDS\n",
           eligo_version());
    for (const cli_command *const *c = cli_commands; *c; c++) {
        printf(".SS eligo %s\n", (*c)->name);
        put_roff((*c)->usage);
        printf(".PP\n%s.\n", (*c)->summary);
        for (size_t i = 0; cli_flag_at(*c, i); i++) {
            const cli_flag *flag = cli_flag_at(*c, i);
            printf(flag->letter ? ".TP\n\\fB\\-%c, \\-\\-" : ".TP\n\\fB\\-\\-", flag->letter);
            put_escaped(flag->name, "-", "\\");
            printf("\\fR %s\n", flag->values);
            put_roff(flag->help);
        }
        puts(".PP\n.nf");
        put_roff((*c)->details);
        puts(".fi");
    }
}

static void bash(void)
{
    printf(
        "_eligo() {\n  local now=${COMP_WORDS[COMP_CWORD]} words=\n"
        "  case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD-1]}:$now in\n  1:*) words='");
    for (const cli_command *const *c = cli_commands; *c; c++)
        printf("%s ", (*c)->name);
    puts("' ;;");
    for (const cli_command *const *c = cli_commands; *c; c++) {
        for (size_t i = 0; cli_flag_at(*c, i); i++) {
            const cli_flag *flag = cli_flag_at(*c, i);
            char start[96];
            snprintf(start, sizeof start, "  *:%s:--%s:*) words='", (*c)->name, flag->name);
            put_choices(flag, start, "' ;;\n");
        }
        printf("  *:%s:*:-*) words='", (*c)->name);
        for (size_t i = 0; cli_flag_at(*c, i); i++)
            printf("--%s ", cli_flag_at(*c, i)->name);
        puts("' ;;");
    }
    puts("  esac\n  COMPREPLY=($(compgen -W \"$words\" -- \"$now\"))\n}\n"
         "complete -o default -F _eligo eligo");
}

static void zsh(void)
{
    printf("#compdef eligo\nif ((CURRENT == 2)); then\n  compadd");
    for (const cli_command *const *c = cli_commands; *c; c++)
        printf(" %s", (*c)->name);
    puts("\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in");
    for (const cli_command *const *c = cli_commands; *c; c++) {
        printf("%s) _arguments '*:file:_files'", (*c)->name);
        for (size_t i = 0; cli_flag_at(*c, i); i++) {
            const cli_flag *flag = cli_flag_at(*c, i);
            printf(" \\\n  \"%s--%s[", flag->repeats ? "*" : "", flag->name);
            put_escaped(flag->help, "\\\"$`[]", "\\");
            if (!put_choices(flag, "]:value:(", ")\""))
                printf("]%s\"", flag->arity == CLI_SWITCH ? "" : ":value:_files");
        }
        puts(" ;;");
    }
    puts("esac");
}

static void fish(void)
{
    for (const cli_command *const *c = cli_commands; *c; c++) {
        printf("complete -c eligo -f -n __fish_use_subcommand -a %s -d '", (*c)->name);
        put_escaped((*c)->summary, "'\\", "\\");
        for (size_t i = 0; cli_flag_at(*c, i); i++) {
            const cli_flag *flag = cli_flag_at(*c, i);
            printf("'\ncomplete -c eligo -n '__fish_seen_subcommand_from %s' -l %s%s", (*c)->name,
                   flag->name, flag->arity == CLI_SWITCH ? "" : " -r");
            put_choices(flag, " -f -a '", "'");
            printf(" -d '");
            put_escaped(flag->help, "'\\", "\\");
        }
        puts("'");
    }
}

static bool run(const cli_args *args, el_error *err)
{
    static const struct {
        const char *name;
        void (*write)(void);
    } kinds[] = {{"man", man}, {"bash", bash}, {"zsh", zsh}, {"fish", fish}};
    for (size_t i = 0; args->word_count && i < EL_COUNT(kinds); i++) {
        if (strcmp(*args->words, kinds[i].name) == 0) {
            cli_say_ignored(args, "json", "a man page or a script has no form in JSON");
            kinds[i].write();
            return true;
        }
    }
    return el_fail(err, ELIGO_ERR_ARGUMENT, "say what to generate: man, bash, zsh or fish");
}

const cli_command cli_generate = {
    .name = "generate",
    .summary = "Write the man page, or a shell's completions",
    .usage = "man|bash|zsh|fish",
    .details = "  source <(eligo generate bash)\n",
    .max_words = 1,
    .run = run,
};
