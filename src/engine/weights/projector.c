/* Finding the file that holds a GGUF model's vision tower. */
#include "base/gguf_names.h"
#include "base/store.h"
#include "engine/weights/tower.h"

typedef struct {
    const char *model, *folder, *best;
    int fit;
    el_arena *arena;
} search;

static bool consider(void *context, const char *name, el_error *err)
{
    search *s = context;
    const int fit = el_projector_fit(name, s->model);
    if (fit <= s->fit)
        return true;
    s->fit = fit;
    s->best = el_arena_format(s->arena, "%s%s", s->folder, name);
    return s->best || el_fail_memory(err);
}

bool el_find_projector(const char **path, const char *model, el_arena *arena, el_error *err)
{
    const el_str folder = {model, (size_t)(el_path_name(model).data - model)};
    search s = {.model = model, .folder = el_arena_copy(arena, folder), .arena = arena};
    const bool ok = (s.folder || el_fail_memory(err)) &&
                    el_walk(folder.size ? s.folder : ".", false, consider, &s, err);
    *path = s.best;
    return ok;
}
