#include <signal.h>

#if defined(__APPLE__)
#include <mach-o/dyld.h>
#endif

#include "base/file.h"
#include "base/program/program.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows writes to it */
bool el_begin_program(int *argc, char ***argv, el_arena *arena, el_error *err)
{
    (void)argc, (void)argv, (void)arena, (void)err;
    return true;
}

bool el_terminal_reads_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < EL_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return el_str_contains(el_str_of(value), "UTF") ||
                   el_str_contains(el_str_of(value), "utf");
    }
    return false;
}

const char *el_own_program(el_arena *arena)
{
#if defined(__APPLE__)
    uint32_t size = 0;
    _NSGetExecutablePath(NULL, &size);
    char *path = el_arena_new(arena, size, 1);
    return path && _NSGetExecutablePath(path, &size) == 0 ? path : NULL;
#else
    (void)arena;
    return "/proc/self/exe";
#endif
}

bool el_set_environment(const char *name, const char *value)
{
    return setenv(name, value, 1) == 0;
}

char el_path_list_mark(void)
{
    return ':';
}

void el_catch_interrupts(void (*handler)(int signal))
{
    struct sigaction action = {.sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    action.sa_handler = handler;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool el_camera_words(const char *words[EL_CAMERA_WORDS], const char *name, el_arena *arena,
                     el_error *err)
{
#if defined(__APPLE__)
    /* FFmpeg's default is 29.97 frames a second, which Mac cameras refuse. */
    const char *device = el_arena_format(arena, "%s:none", *name ? name : "default");
    const char *arguments[EL_CAMERA_WORDS] = {"-f", "avfoundation", "-framerate",
                                              "30", "-i",           device};
#else
    const char *device = name;
    if (*name != '/')
        device = el_arena_format(arena, "/dev/video%s", *name ? name : "0");
    const char *arguments[EL_CAMERA_WORDS] = {"-f", "v4l2", "-i", device};
    if (device && el_path_stat(device, NULL) != EL_PATH_FILE)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "there is no camera at %s", device);
#endif
    memcpy(words, arguments, sizeof arguments);
    return device || el_fail_memory(err);
}
