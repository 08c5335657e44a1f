#include "app/server/redact.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"

const char *sv_public_name(const char *name, sv_pseudonym *space)
{
    if (!strstr(name, "://"))
        return name;
    snprintf(space->text, sizeof space->text, "remote-%08" PRIx32,
             (uint32_t)el_hash(EL_HASH_START, name, strlen(name)));
    return space->text;
}

/* Replaces each `old`. With `to_its_end`, the rest of that clause goes too. */
static void replace(el_buffer *message, el_str old, const char *with, bool to_its_end)
{
    el_buffer out = {.failed = message->failed};
    const char *rest = el_buffer_str(message).data;
    for (const char *found = el_find(rest, strlen(rest), old.data, old.size); found;
         found = el_find(rest, strlen(rest), old.data, old.size)) {
        el_put_str(&out, (el_str){rest, (size_t)(found - rest)});
        el_put(&out, with);
        rest = found + old.size;
        if (to_its_end)
            rest += strcspn(rest, ";");
    }
    el_put(&out, rest);
    el_buffer_free(message);
    *message = out;
}

/* The file's own name stays. */
static void hide_folder(el_buffer *message, const char *path)
{
    const size_t size = path ? (size_t)(el_path_name(path).data - path) : 0;
    if (size > strlen("./"))
        replace(message, (el_str){path, size}, "", false);
}

/* An error starts with the URL, and a cascade puts the stage's name before that. */
static void hide_address(el_buffer *message, const el_description *remote)
{
    el_arena arena = {0};
    sv_pseudonym space;
    const char *shown = el_arena_format(&arena, "%s: ", sv_public_name(remote->name, &space));
    const char *both = el_arena_format(&arena, "%s: %s: ", remote->name, remote->url);
    if (shown && both) {
        replace(message, el_str_of(both), shown, false);
        replace(message, el_str_of(both + strlen(remote->name) + strlen(": ")), shown, false);
    } else {
        el_buffer_free(message);
    }
    el_arena_free(&arena);
}

static void hide_decider(el_buffer *message, const el_description *d)
{
    hide_folder(message, d->path);
    hide_folder(message, d->base);
    hide_folder(message, d->mmproj);
    if (d->url)
        hide_address(message, d);
    for (size_t i = 0; i < d->inner_count; i++)
        hide_decider(message, &d->inner[i]);
}

void sv_redact(el_buffer *message, const sv_model *model)
{
    /* libcurl's own words name the host and the port. */
    replace(message, el_str_of("the connection failed: "), "the connection failed", true);
    if (!model)
        return;
    const el_description *d = model->description;
    if (d->kind == EL_LOCAL_MODEL) { /* these are absolute, and the description's may not be */
        hide_folder(message, model->path);
        hide_folder(message, model->base);
    }
    hide_decider(message, d);
}
