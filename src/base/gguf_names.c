#include "base/gguf_names.h"

#include <string.h>

#include "base/file.h"

/* A file name split into the model's name and the quantisation type. Each word is in lower case and
 * followed by a dash. */
typedef struct {
    char model[256], type[256];
} name_parts;

el_str el_path_model_name(const char *path)
{
    el_str name = el_path_name(path);
    const size_t part = sizeof "-00001-of-00002" - 1;
    if (el_str_ends(name, ".gguf"))
        name.size -= sizeof ".gguf" - 1;
    if (name.size > part && el_str_starts((el_str){name.data + name.size - 9, 4}, "-of-"))
        name.size -= part;
    return name;
}

bool el_path_is_projector(const char *path)
{
    const el_str name = el_path_name(path);
    return el_str_ends(name, ".gguf") && el_str_contains(name, "mmproj");
}

/* A quantisation type such as Q8_0, IQ4_XS or BF16, or a tag for the method: UD or i1. */
static bool is_type(el_str word)
{
    static const char starts[][4] = {"q", "iq", "tq", "f", "fp", "bf"};
    for (size_t i = 0; i < EL_COUNT(starts); i++) {
        const size_t size = strlen(starts[i]);
        if (word.size > size && el_str_starts(word, starts[i]) && word.data[size] >= '1' &&
            word.data[size] <= '9')
            return true;
    }
    return el_str_is(word, "ud") || el_str_is(word, "i1");
}

static name_parts split_name(const char *path)
{
    const el_str name = el_path_model_name(path);
    name_parts parts = {"", ""};
    char lower[sizeof parts.model - 1] = "";
    for (size_t i = 0; i < el_min(name.size, sizeof lower - 1); i++)
        lower[i] = (char)(name.data[i] + (name.data[i] >= 'A' && name.data[i] <= 'Z' ? 32 : 0));
    for (const char *at = lower; *at; at += strspn(at, "-._")) {
        const bool type = is_type((el_str){at, strcspn(at, "-._")});
        const el_str word = {at, strcspn(at, type ? "-." : "-._")};
        char *part = type ? parts.type : parts.model;
        at += word.size;
        if (!word.size || el_str_is(word, "mmproj") || el_str_is(word, "model"))
            continue;
        part += strlen(part);
        memcpy(part, word.data, word.size);
        part[word.size] = '-';
    }
    return parts;
}

int el_projector_fit(const char *path, const char *model)
{
    static const char preferred_types[][8] = {"f32-", "f16-", "bf16-", "q8_0-"}; /* the best last */
    const name_parts projector = split_name(path), weights = split_name(model);
    const bool named = *projector.model;
    if (!el_path_is_projector(path) || (named && strcmp(projector.model, weights.model) != 0))
        return 0;
    int fit = strcmp(projector.type, weights.type) == 0 ? 10 : 1;
    for (int i = 0; i < (int)EL_COUNT(preferred_types); i++)
        fit += strcmp(projector.type, preferred_types[i]) == 0 ? 1 + i : 0;
    return fit + 100 * named;
}
