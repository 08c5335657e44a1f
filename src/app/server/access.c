#include "app/server/access.h"

#include <openssl/crypto.h>

#include "base/encoding.h"
#include "base/program/sockets.h"
#include "base/system.h"

/* ---- Keys ---- */

/* Fails if the list holds no key, which would leave open a server that its owner meant to close. */
static bool add_keys(sv_access *access, el_str list, char separator, const char *source,
                     el_error *err)
{
    const size_t before = access->key_count;
    while (list.size) {
        const el_str key = el_str_next(&list, separator);
        if (!key.size || (separator == '\n' && *key.data == '#'))
            continue;
        if (!el_reserve(&access->keys, &access->key_capacity, access->key_count + 1,
                        sizeof(el_digest)))
            return el_fail_memory(err);
        if (!el_digest_of(&access->keys[access->key_count++], el_str_of(""), key, err))
            return false;
    }
    return access->key_count > before ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "%s holds no key", source);
}

bool sv_add_key(sv_access *access, el_str key, el_error *err)
{
    return add_keys(access, key, '\n', "the key", err);
}

static bool add_file(sv_access *access, const char *path, el_error *err)
{
    el_buffer text = {0};
    bool ok =
        el_read_text(&text, &(el_text_file){.path = path}, 16 << 20, err) || el_fail_input(err);
    for (char *c = text.data; c && (c = strchr(c, '\r'));)
        *c = '\n';
    ok = ok && add_keys(access, el_buffer_str(&text), '\n', path, err);
    el_buffer_free(&text);
    return ok;
}

bool sv_access_read(sv_access *access, const cli_args *args, el_arena *arena, el_error *err)
{
    static const char *const variables[] = {"ELIGO_API_KEY", "LLAMA_API_KEY"};
    const char *origins = cli_value(args, "cors-origins"),
               *hosts = cli_value(args, "allowed-hosts");
    const char *file = cli_value(args, "api-key-file"), *keys;
    *access = (sv_access){.origins = origins ? origins : "", .hosts = hosts ? hosts : ""};
    /* Unlike other variables, this one is an error when it is empty, rather than unset. */
    if (!file && getenv("LLAMA_ARG_API_KEY_FILE")) {
        file = el_environment(arena, "LLAMA_ARG_API_KEY_FILE");
        if (!file)
            return el_fail(err, ELIGO_ERR_ARGUMENT, "LLAMA_ARG_API_KEY_FILE names no file");
    }
    for (size_t i = 0; (keys = cli_nth_value(args, "api-key", i)); i++)
        if (!add_keys(access, el_str_of(keys), ',', "--api-key", err))
            return false;
    for (size_t i = 0; i < EL_COUNT(variables); i++) {
        keys = getenv(variables[i]);
        if (keys && !add_keys(access, el_str_of(keys), ',', variables[i], err))
            return false;
    }
    return !file || add_file(access, file, err);
}

void sv_access_free(sv_access *access)
{
    free(access->keys);
}

static bool is_key(const sv_access *access, el_str given)
{
    el_digest digest;
    el_error ignored;
    bool found = false;
    if (!el_digest_of(&digest, el_str_of(""), el_str_next(&given, '\n'), &ignored))
        return false;
    for (size_t i = 0; i < access->key_count; i++)
        found |= CRYPTO_memcmp(&digest, &access->keys[i], sizeof digest) == 0;
    return found;
}

bool sv_has_key(const sv_access *access, const char *authorization, const char *api_key)
{
    el_str bearer = el_str_of(authorization ? authorization : "");
    if (!access->key_count)
        return true;
    if (bearer.size > 7 && el_str_is_nocase((el_str){bearer.data, 7}, "bearer "))
        bearer = el_str_of(bearer.data + 7);
    return is_key(access, bearer) || is_key(access, el_str_of(api_key ? api_key : ""));
}

/* ---- Origins and hosts ---- */

/* "https://example.org:8443/" gives "example.org:8443". */
static el_str authority_of(el_str origin)
{
    const char *slashes = el_find(origin.data, origin.size, "://", 3);
    const size_t skip = slashes ? (size_t)(slashes + 3 - origin.data) : 0;
    return el_str_next(&(el_str){origin.data + skip, origin.size - skip}, '/');
}

static el_str without_port(el_str authority)
{
    el_str name = authority;
    while (name.size && name.data[name.size - 1] >= '0' && name.data[name.size - 1] <= '9')
        name.size--;
    return el_str_ends(name, ":") ? (el_str){name.data, name.size - 1} : authority;
}

static bool is_allowed_name(const sv_access *access, el_str authority)
{
    for (el_str rest = el_str_of(access->hosts); rest.size;) {
        const el_str allowed = without_port(authority_of(el_str_next(&rest, ',')));
        if (allowed.size && el_str_equal_nocase(allowed, without_port(authority)))
            return true;
    }
    return false;
}

bool sv_origin_is_granted(const sv_access *access, const char *origin)
{
    for (el_str rest = el_str_of(access->origins); origin && rest.size;) {
        el_str granted = el_str_next(&rest, ',');
        granted.size -= el_str_ends(granted, "/");
        if (el_str_is(granted, "*") ||
            (granted.size && el_str_equal_nocase(granted, el_str_of(origin))))
            return true;
    }
    return false;
}

bool sv_is_same_origin(const sv_access *access, const char *origin, const char *host)
{
    if (!origin)
        return true;
    const el_str authority = authority_of(el_str_of(origin));
    /* A reverse proxy may rewrite Host, so an origin at one of the allowed names counts too. */
    return (host && el_str_equal_nocase(authority, el_str_of(host))) ||
           is_allowed_name(access, authority);
}

bool sv_host_is_allowed(const sv_access *access, const char *host)
{
    const el_str name = without_port(el_str_of(host ? host : "localhost"));
    return el_str_is_nocase(name, "localhost") || el_str_ends(name, ".localhost") ||
           el_str_is(name, "[::1]") || el_is_loopback_number(name) ||
           strcmp(access->hosts, "*") == 0 || is_allowed_name(access, name);
}
