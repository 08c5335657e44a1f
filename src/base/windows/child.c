#include "base/child.h"

#include <fcntl.h>

#include "base/system.h"
#include "base/windows/win32.h"

/* Quotes an argument as the C runtime parses it: backslashes are doubled only before a quotation
 * mark. */
static void put_quoted(el_buffer *line, const char *word)
{
    el_put(line, line->size ? " \"" : "\"");
    for (size_t slashes = 0;; slashes = *word++ == '\\' ? slashes + 1 : 0) {
        for (size_t i = 0; (*word == '"' || !*word) && i < slashes + (*word == '"'); i++)
            el_put_char(line, '\\');
        el_put_char(line, (char)(*word ? *word : '"'));
        if (!*word)
            return;
    }
}

/* Searches PATH only. By default, Windows would look in the working folder first. */
static bool find_program(wchar_t found[MAX_PATH], const char *name)
{
    el_arena arena = {0};
    const char *folders = el_environment(&arena, "PATH");
    wchar_t *wide = el_widen(name), *path = el_widen(folders ? folders : ";");
    const DWORD size = wide && path ? SearchPathW(path, wide, L".exe", MAX_PATH, found, NULL) : 0;
    free(wide);
    free(path);
    el_arena_free(&arena);
    errno = ENOENT;
    return size && size < MAX_PATH;
}

static HANDLE input_of(const el_command *command)
{
    const DWORD share = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE own = GetCurrentProcess(), input = INVALID_HANDLE_VALUE;
    if (command->input) /* reopened, so that it has its own file offset */
        return ReOpenFile(el_handle_of(command->input->descriptor), GENERIC_READ, share, 0);
    if (!command->shares_input)
        return CreateFileW(L"NUL", GENERIC_READ, share, NULL, OPEN_EXISTING, 0, NULL);
    DuplicateHandle(own, GetStdHandle(STD_INPUT_HANDLE), own, &input, 0, FALSE,
                    DUPLICATE_SAME_ACCESS);
    return input;
}

/* The child inherits the three handles, and none of the host program's. */
static bool spawn(el_child *child, const wchar_t *program, wchar_t *line, HANDLE handles[3])
{
    SIZE_T size = 0;
    PROCESS_INFORMATION started = {0};
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW start = {{sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdInput = handles[0],
                             .hStdOutput = handles[1], .hStdError = handles[2]},
                            el_new(size, 1)};
    const bool listed = start.lpAttributeList &&
                        InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
    for (size_t i = 0; i < 3; i++)
        SetHandleInformation(handles[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    const bool ok = el_win32(listed &&
                             UpdateProcThreadAttribute(start.lpAttributeList, 0,
                                                       PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles,
                                                       3 * sizeof *handles, NULL, NULL) &&
                             CreateProcessW(program, line, NULL, NULL, TRUE,
                                            EXTENDED_STARTUPINFO_PRESENT | CREATE_NO_WINDOW, NULL,
                                            NULL, &start.StartupInfo, &started));
    if (listed)
        DeleteProcThreadAttributeList(start.lpAttributeList);
    free(start.lpAttributeList);
    if (ok) {
        CloseHandle(started.hThread);
        child->id = (intptr_t)started.hProcess;
    }
    return ok;
}

bool el_child_start(el_child *child, const el_command *command)
{
    enum { PIPE_BYTES = 4 << 20 }; /* room for a whole frame, since the pipes are only polled */
    HANDLE handles[] = {input_of(command), INVALID_HANDLE_VALUE, INVALID_HANDLE_VALUE};
    wchar_t program[MAX_PATH], *line = NULL;
    el_buffer words = {0};
    bool ok = el_win32(*handles != INVALID_HANDLE_VALUE);
    for (size_t i = 0; ok && i < EL_CHILD_PIPES; i++) {
        HANDLE ours;
        ok = el_win32(CreatePipe(&ours, &handles[1 + i], NULL, PIPE_BYTES)) &&
             (child->pipes[i] = _open_osfhandle((intptr_t)ours, _O_RDONLY | _O_NOINHERIT)) >= 0;
    }
    for (const char *const *word = command->words; *word; word++)
        put_quoted(&words, *word);
    ok = ok && find_program(program, *command->words) && !words.failed &&
         (line = el_widen(words.data)) && spawn(child, program, line, handles);
    for (size_t i = 0; i < EL_COUNT(handles); i++)
        if (handles[i] != INVALID_HANDLE_VALUE)
            CloseHandle(handles[i]);
    free(line);
    el_buffer_free(&words);
    return ok;
}

void el_child_await(const el_child *child, int milliseconds)
{
    (void)milliseconds;
    for (size_t i = 0; i < EL_CHILD_PIPES; i++)
        if (child->pipes[i] >= 0 && !el_os_would_wait(child->pipes[i]))
            return;
    Sleep(1);
}

bool el_child_has_ended(el_child *child, bool *succeeded)
{
    DWORD status;
    if (WaitForSingleObject((HANDLE)child->id, 0) == WAIT_TIMEOUT)
        return false;
    *succeeded = GetExitCodeProcess((HANDLE)child->id, &status) && !status;
    CloseHandle((HANDLE)child->id);
    child->id = 0;
    return true;
}

void el_child_kill(el_child *child)
{
    TerminateProcess((HANDLE)child->id, 1);
    WaitForSingleObject((HANDLE)child->id, INFINITE);
    CloseHandle((HANDLE)child->id);
}
