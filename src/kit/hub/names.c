#include "kit/hub/names.h"

#include <string.h>

#include "base/file.h"
#include "base/model_folder.h"

bool el_is_safe_path(el_str path)
{
    for (size_t start = 0, end = 0; end <= path.size; end++) {
        const char c = (char)(end < path.size ? path.data[end] : '/');
        const el_str part = {path.data + start, end - start};
        if (c == '\\' || c == ':' || (unsigned char)c < ' ' ||
            (c == '/' && (!part.size || el_str_is(part, ".") || el_str_is(part, ".."))))
            return false;
        if (c == '/')
            start = end + 1;
    }
    return true;
}

bool el_is_hash(el_str text)
{
    return (text.size == 40 || text.size == 64) &&
           strspn(text.data, "0123456789abcdef") == text.size;
}

/* The hub forbids "--" in names, because its cache writes the slash that way. */
static bool is_repository(const char *text)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
    const char *slash = text + strspn(text, allowed);
    return *text != '.' && *slash == '/' && !slash[1 + strspn(slash + 1, allowed)] &&
           el_is_safe_path(el_str_of(text)) && !strstr(text, "--") &&
           !el_str_ends(el_str_of(text), ".gguf");
}

static const char *without_host(const char *given)
{
    static const char hosts[][24] = {"https://huggingface.co/", "huggingface.co/", "https://hf.co/",
                                     "hf.co/"};
    for (size_t i = 0; i < EL_COUNT(hosts); i++)
        if (el_str_starts(el_str_of(given), hosts[i]))
            return given + strlen(hosts[i]);
    return given;
}

/* Ends `text` at the first `mark`, and returns what followed. */
static const char *cut_at(char *text, char mark)
{
    char *found = strchr(text, mark);
    if (found)
        *found++ = '\0';
    return found;
}

/* A folder that merely has a model's name, such as one for its results, does not hide the model. */
static bool holds_model(const char *path)
{
    return el_path_stat(path, NULL) == EL_PATH_FILE || el_is_model_folder(path);
}

static bool refuse(const char *given, el_error *err)
{
    if (strstr(given, "://"))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "%s: a URL is not supported as a model; give a short name, a repository "
                       "such as owner/name:Q8_0, a folder or a GGUF file",
                       given);
    if (strchr(given, '/') || el_str_ends(el_str_of(given), ".gguf"))
        return el_fail(err, ELIGO_ERR_NOT_FOUND, "%s: no such file or folder", given);
    return el_fail(err, ELIGO_ERR_ARGUMENT,
                   "there is no model, file or folder named \"%.200s\"; `eligo models` lists the "
                   "short names",
                   given);
}

bool el_name_parse(el_name *name, const char *given, el_arena *arena, el_error *err)
{
    *name = (el_name){.given = given};
    if (holds_model(given))
        return true;
    char *text = el_arena_copy(arena, el_str_of(without_host(given)));
    if (!text)
        return el_fail_memory(err);
    const char *revision = cut_at(text, '@'), *tag = cut_at(text, ':');
    const el_short_name *known = el_short_names();
    while (known->name && !el_str_is_nocase(el_str_of(text), known->name))
        known++;
    if (!known->name && !is_repository(text))
        return el_path_stat(given, NULL) != EL_PATH_MISSING || refuse(given, err);
    if (!known->name && el_path_stat(given, NULL) == EL_PATH_FOLDER)
        return true;
    if ((tag && !*tag) || (revision && !el_is_safe_path(el_str_of(revision))))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s: write a model as NAME[:TYPE][@REVISION]",
                       given);
    *name = (el_name){.given = given,
                      .repository = known->name ? known->repository : text,
                      .tag = tag ? tag : known->tag,
                      .revision = revision ? revision : "main",
                      .known = known->name ? known : NULL};
    return true;
}
