#include "app/terminal/output.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/number.h"
#include "base/program/program.h"
#include "base/store.h"
#include "base/system.h"
#include "workbench/finished.h"

bool cli_wants_json(const cli_args *args)
{
    return cli_value(args, "json") || !el_is_terminal(stdout);
}

bool cli_print_text(FILE *to, el_buffer *text, el_error *err)
{
    const bool ok = el_buffer_ok(text, err);
    if (ok)
        fputs(el_buffer_str(text).data, to);
    el_buffer_free(text);
    return ok;
}

bool cli_check_output(const cli_args *args, const char *output, const char *const *flags,
                      size_t count, el_error *err)
{
    const size_t words = el_max(args->word_count, 1);
    for (size_t i = 0; output && i < words + count; i++) {
        const char *input = "-";
        if (i >= words)
            input = cli_value(args, flags[i - words]);
        else if (args->word_count)
            input = args->words[i];
        if (input && el_is_same_file(output, input))
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "the output would overwrite %s, which is an input; give it another name",
                           el_input_name(input));
    }
    return true;
}

bool cli_check_writable(const char *path, el_error *err)
{
    const bool is_folder =
        path && strcmp(path, "-") != 0 && el_path_stat(path, NULL) == EL_PATH_FOLDER;
    return !path || (wb_is_stream(path) && !is_folder) || el_check_writable(path, err);
}

bool cli_save(const char *path, el_str content, el_error *err)
{
    el_output output;
    if (!wb_is_stream(path))
        return el_replace_text(path, content, err);
    const bool ok = el_output_open(&output, path, err) &&
                    el_output_write(&output, content.data, content.size, err);
    el_output_close(&output);
    return ok;
}

bool cli_flush(el_error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) || el_fail_errno(err, "standard output");
}

void cli_say(const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    el_utf8_make_printable(message);
    /* On a terminal, it takes the place of any progress bar. */
    fprintf(stderr, "%seligo: %s\n", el_is_terminal(stderr) ? "\r\033[K" : "", message);
}

static void say_if_given(const cli_args *args, el_str name, const char *reason)
{
    for (const cli_given *given = args->flags; given < args->flags + args->flag_count; given++) {
        if (el_str_is(name, given->flag->name)) {
            cli_say("--%s is ignored, since %s", given->flag->name, reason);
            return;
        }
    }
}

void cli_say_if_legacy(const char *path, bool is_legacy)
{
    if (is_legacy)
        cli_say(EL_LEGACY_NOTICE, el_input_name(path));
}

void cli_say_ignored(const cli_args *args, const char *names, const char *reason)
{
    for (el_str rest = el_str_of(names); rest.size;)
        say_if_given(args, el_str_next(&rest, ','), reason);
}

void cli_say_all_ignored(const cli_args *args, const cli_flag *flags, const char *reason)
{
    for (const cli_flag *flag = flags; flag->name; flag++)
        say_if_given(args, el_str_of(flag->name), reason);
}

void cli_notice(void *context, const char *message)
{
    (void)context;
    cli_say("%s", message);
}

void cli_put_bytes(el_buffer *out, double bytes)
{
    if (bytes >= 999.5e6)
        el_putf(out, "%.1f GB", bytes / 1e9);
    else if (bytes >= 999.5e3)
        el_putf(out, "%.0f MB", bytes / 1e6);
    else
        el_putf(out, "%.0f kB", ceil(bytes / 1e3));
}

void cli_put_bar(el_buffer *out, double share, int cells)
{
    const bool blocks = el_terminal_reads_utf8();
    const char *full = blocks ? "█" : "#", *empty = blocks ? "·" : ".";
    const long filled = lround(share * cells);
    for (int cell = 0; cell < cells; cell++)
        el_put(out, cell < filled ? full : empty);
}
