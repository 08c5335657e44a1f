/* Reads the hub's settings from the same variables and files as Hugging Face's own clients. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/system.h"
#include "kit/common/errors.h"
#include "kit/hub/hub.h"

/* `folder` with a leading ~ expanded, and `suffix` after it. NULL when out of memory. */
static const char *expand_path(el_arena *arena, const char *folder, const char *suffix)
{
    const char *home = el_environment(arena, "HOME");
    if (!folder)
        return NULL;
    if (folder[0] == '~' && (!folder[1] || folder[1] == '/'))
        return el_arena_format(arena, "%s%s%s", home ? home : ".", folder + 1, suffix);
    return el_arena_format(arena, "%s%s", folder, suffix);
}

static const char *find_home(el_arena *arena)
{
    if (el_environment(arena, "HF_HOME"))
        return expand_path(arena, el_environment(arena, "HF_HOME"), "");
    const char *cache = el_environment(arena, "XDG_CACHE_HOME");
    return expand_path(arena, cache ? cache : "~/.cache", "/huggingface");
}

static bool is_on(const char *value)
{
    static const char words[][8] = {"1", "on", "yes", "true"};
    for (size_t i = 0; value && i < EL_COUNT(words); i++)
        if (el_str_is_nocase(el_str_of(value), words[i]))
            return true;
    return false;
}

static bool read_token(eligo_hub *hub, const char *home, el_error *err)
{
    static const char blank[] = " \t\r\n";
    const char *named = el_environment(&hub->arena, "HF_TOKEN_PATH");
    const char *path = expand_path(&hub->arena, named ? named : home, named ? "" : "/token");
    el_buffer text = {0};
    el_error absent;
    if (el_environment(&hub->arena, "HF_TOKEN"))
        el_put(&text, el_environment(&hub->arena, "HF_TOKEN"));
    else if (path && !el_read_file(&text, path, 1 << 16, &absent))
        el_buffer_cut(&text, 0);
    const char *start = el_buffer_str(&text).data + strspn(el_buffer_str(&text).data, blank);
    const el_str token = {start, strcspn(start, blank)}; /* no line break can get into a header */
    hub->token = token.size ? el_arena_copy(&hub->arena, token) : NULL;
    const bool ok = path && !text.failed && (hub->token || !token.size);
    el_buffer_free(&text);
    return ok || el_fail_memory(err);
}

static bool read_settings(eligo_hub *hub, el_error *err)
{
    const char *home = find_home(&hub->arena), *cache = el_environment(&hub->arena, "HF_HUB_CACHE");
    if (!cache)
        cache = el_environment(&hub->arena, "HUGGINGFACE_HUB_CACHE");
    el_str endpoint = el_str_of(el_environment(&hub->arena, "HF_ENDPOINT")
                                    ? el_environment(&hub->arena, "HF_ENDPOINT")
                                    : "https://huggingface.co");
    while (el_str_ends(endpoint, "/"))
        endpoint.size--;
    hub->cache = expand_path(&hub->arena, cache ? cache : home, cache ? "" : "/hub");
    hub->endpoint = el_arena_copy(&hub->arena, endpoint);
    hub->offline = is_on(el_environment(&hub->arena, "HF_HUB_OFFLINE"));
    hub->no_links = is_on(el_environment(&hub->arena, "HF_HUB_DISABLE_SYMLINKS"));
    return ((home && hub->cache && hub->endpoint) || el_fail_memory(err)) &&
           (is_on(el_environment(&hub->arena, "HF_HUB_DISABLE_IMPLICIT_TOKEN")) ||
            read_token(hub, home, err));
}

eligo_status eligo_hub_open(eligo_hub **hub, eligo_error **error)
{
    el_error err;
    if (!hub) {
        (void)el_fail_null(&err);
        return el_export_error(&err, error);
    }
    *hub = el_new(1, sizeof **hub);
    const bool ok = (*hub || el_fail_memory(&err)) && read_settings(*hub, &err);
    if (ok)
        return ELIGO_OK;
    eligo_hub_close(*hub);
    *hub = NULL;
    return el_export_error(&err, error);
}

void eligo_hub_close(eligo_hub *hub)
{
    if (hub)
        el_arena_free(&hub->arena);
    free(hub);
}

void eligo_hub_on_progress(eligo_hub *hub, eligo_progress_fn *progress, void *context)
{
    if (!hub)
        return;
    hub->progress = progress;
    hub->progress_context = context;
}

void eligo_hub_on_notice(eligo_hub *hub, eligo_notice_fn *notice, void *context)
{
    if (!hub)
        return;
    hub->notice = notice;
    hub->notice_context = context;
}

void el_hub_notice(const eligo_hub *hub, const char *format, ...)
{
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    el_utf8_make_printable(message);
    if (hub->notice)
        hub->notice(hub->notice_context, message);
}
