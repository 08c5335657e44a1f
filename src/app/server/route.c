#include "app/server/route.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

/* ---- Methods ---- */

static const struct {
    sv_method method;
    const char *name;
} methods[] = {{SV_GET, "GET"},     {SV_HEAD, "HEAD"},     {SV_POST, "POST"},      {SV_PUT, "PUT"},
               {SV_PATCH, "PATCH"}, {SV_DELETE, "DELETE"}, {SV_OPTIONS, "OPTIONS"}};

sv_method sv_method_named(const char *name)
{
    for (size_t i = 0; i < EL_COUNT(methods); i++)
        if (strcmp(name, methods[i].name) == 0)
            return methods[i].method;
    return SV_OTHER_METHOD;
}

sv_method_list sv_list_methods(unsigned set, const char *separator)
{
    sv_method_list list = {""};
    for (size_t i = 0; i < EL_COUNT(methods); i++) {
        const size_t size = strlen(list.text);
        if (set & methods[i].method)
            snprintf(list.text + size, sizeof list.text - size, "%s%s", size ? separator : "",
                     methods[i].name);
    }
    return list;
}

/* ---- Paths ---- */

/* Matches what is left of a pattern and a path, of whose parameters `index` have been read. */
static bool match_path(sv_parameters *found, size_t index, const char *pattern, const char *path)
{
    for (; *pattern && *pattern != '{'; pattern++, path++)
        if (*pattern != *path)
            return false;
    if (!*pattern) {
        found->count = index;
        return !*path || strcmp(path, "/") == 0;
    }

    el_str name = {pattern + 1, strcspn(pattern + 1, "}")};
    assert(name.data[name.size] == '}' && index < SV_MAX_PARAMETERS);
    const char *after = name.data + name.size + 1;
    const bool spans_segments = el_str_ends(name, "...");
    const size_t longest = spans_segments ? strlen(path) : strcspn(path, "/");
    if (spans_segments)
        name.size -= strlen("...");
    else if (!longest)
        return false;

    for (size_t size = spans_segments && *after ? 0 : longest; size <= longest; size++) {
        if (match_path(found, index + 1, after, path + size)) {
            found->items[index].name = name;
            found->items[index].value = (el_str){path, size};
            return true;
        }
    }
    return false;
}

el_str sv_parameter(const sv_parameters *parameters, const char *name)
{
    for (size_t i = 0; i < parameters->count; i++)
        if (el_str_is(parameters->items[i].name, name))
            return parameters->items[i].value;
    return (el_str){0};
}

/* ---- Routes ---- */

/* Chooses among the rows up to `end` that have the pattern of `first`. */
static const sv_route *choose_method(unsigned *allowed, const sv_route *first, const sv_route *end,
                                     sv_method method)
{
    const sv_route *chosen = first;
    *allowed = SV_OPTIONS;
    for (const sv_route *route = first; route < end; route++) {
        if (strcmp(route->pattern, first->pattern) != 0)
            continue;
        const unsigned answered = route->method == SV_GET ? SV_GET | SV_HEAD : route->method;
        *allowed |= answered;
        if (answered & method)
            chosen = route;
    }
    return chosen;
}

const sv_route *sv_match_route(sv_match *match, const sv_route *routes, size_t count,
                               sv_method method, const char *path, const struct sv_exchange *x)
{
    for (const sv_route *route = routes; route < routes + count; route++) {
        if (!match_path(&match->parameters, 0, route->pattern, path) ||
            (route->exists && !route->exists(x, &match->parameters)))
            continue;
        match->label = route->label ? route->label : route->pattern;
        match->dialect = route->dialect;
        return choose_method(&match->allowed, route, routes + count, method);
    }
    *match = (sv_match){0};
    return NULL;
}
