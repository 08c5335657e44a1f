#include "app/watch/hook.h"

#include "app/terminal/output.h"
#include "base/process.h"

enum { MAX_SECONDS = 30 };

static void say_lines(const char *program, el_str text)
{
    while (text.size) {
        const el_str line = el_str_next(&text, '\n');
        cli_say("%s: %.*s", program, (int)line.size, line.data);
    }
}

static void see_out(el_process *process, const char *program)
{
    char block[4096];
    size_t got = sizeof block;
    bool succeeded = false, ok = true;
    el_error err;
    el_process_allow(process, MAX_SECONDS);
    while (ok && got == sizeof block) {
        ok = el_process_read(process, block, sizeof block, &got, &err);
        say_lines(program, (el_str){block, ok ? got : 0});
    }
    if (!ok || !el_process_wait(process, &succeeded, &err)) {
        cli_say("%s did not end within %d s, and was stopped", program, MAX_SECONDS);
        return;
    }
    say_lines(program, el_process_messages(process));
    if (!succeeded)
        cli_say("%s failed; watching goes on", program);
}

bool watch_run_hook(const char *program, const watch_look *look, el_error *err)
{
    const char *const words[] = {program, look->queue ? look->queue : "", NULL};
    el_buffer json = {0};
    el_file *input = NULL;
    el_process *process = NULL;
    watch_put_json(&json, look);
    const bool ok =
        el_buffer_ok(&json, err) && el_file_of_bytes(&input, el_buffer_str(&json), err) &&
        (el_process_start(&process, &(el_command){.words = words, .input = input}, err) ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "--run takes one program, without arguments: %s",
                 err->message));
    if (ok)
        see_out(process, program);
    el_process_close(process);
    el_file_close(input);
    el_buffer_free(&json);
    return ok;
}
