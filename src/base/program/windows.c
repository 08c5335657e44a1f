#include <fcntl.h>
#include <signal.h>

#include "base/program/program.h"
#include "base/windows/win32.h"

#include <shellapi.h>

static char *narrow(const wchar_t *text, el_arena *arena)
{
    el_buffer made = {0};
    el_put_wide(&made, text);
    char *copy = made.failed ? NULL : el_arena_copy(arena, el_buffer_str(&made));
    el_buffer_free(&made);
    return copy;
}

bool el_begin_program(int *argc, char ***argv, el_arena *arena, el_error *err)
{
    SetConsoleCP(CP_UTF8);
    SetConsoleOutputCP(CP_UTF8);
    for (int stream = 0; stream < 3; stream++) {
        DWORD mode;
        _setmode(stream, _O_BINARY);
        if (stream && GetConsoleMode(el_handle_of(stream), &mode))
            SetConsoleMode(el_handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), argc);
    bool ok = words && (*argv = el_arena_new(arena, (size_t)*argc + 1, sizeof **argv));
    for (int i = 0; ok && i < *argc; i++)
        ok = ((*argv)[i] = narrow(words[i], arena));
    LocalFree(words);
    return ok || el_fail_memory(err);
}

bool el_terminal_reads_utf8(void)
{
    return true;
}

const char *el_own_program(el_arena *arena)
{
    wchar_t path[MAX_PATH];
    const DWORD size = GetModuleFileNameW(NULL, path, MAX_PATH);
    return size && size < MAX_PATH ? narrow(path, arena) : NULL;
}

bool el_set_environment(const char *name, const char *value)
{
    wchar_t *wide_name = el_widen(name), *wide_value = el_widen(value);
    const bool ok = wide_name && wide_value && _wputenv_s(wide_name, wide_value) == 0;
    free(wide_name);
    free(wide_value);
    return ok;
}

char el_path_list_mark(void)
{
    return ';';
}

/* The C runtime restores the default action before it calls a handler. */
void el_catch_interrupts(void (*note)(int signal))
{
    signal(SIGINT, note);
    signal(SIGBREAK, note);
}

/* DirectShow needs a camera's name. The older Video for Windows can open the first camera. */
bool el_camera_words(const char *words[EL_CAMERA_WORDS], const char *name, el_arena *arena,
                     el_error *err)
{
    const char *device = *name ? el_arena_format(arena, "video=%s", name) : "0";
    const char *own[EL_CAMERA_WORDS] = {"-f", *name ? "dshow" : "vfwcap", "-i", device};
    memcpy(words, own, sizeof own);
    return device || el_fail_memory(err);
}
