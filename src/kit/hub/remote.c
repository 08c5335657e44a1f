#include "kit/hub/remote.h"

#include "base/json.h"

enum { MAX_PAGE_BYTES = 64 << 20, MAX_PAGES = 100 };

static bool take_page(el_get *get, el_str bytes, el_error *err)
{
    el_buffer *page = get->context;
    el_put_str(page, bytes);
    return el_buffer_ok(page, err) &&
           (page->size <= MAX_PAGE_BYTES ||
            el_fail(err, ELIGO_ERR_NETWORK, "the hub's reply is larger than 64 MiB"));
}

/* Replaces `url` by that of the next page, or empties it. */
static bool get_page(const el_json **json, el_http *http, el_buffer *url, el_arena *arena,
                     el_error *err)
{
    el_buffer page = {0}, next = {0};
    el_get get = {.url = url->data, .on_data = take_page, .context = &page, .next = &next};
    bool ok = el_buffer_ok(url, err);
    int failures = 0;
    while (ok && !el_http_get(http, &get, err)) {
        ok = el_http_back_off(http, &get, &failures, err);
        el_buffer_cut(&page, 0);
    }
    ok = ok && el_buffer_ok(&next, err) &&
         (el_json_parse(json, arena, el_buffer_str(&page), ELIGO_ERR_NETWORK, err) ||
          el_fail_in(err, "the hub's reply is not JSON, so check HF_ENDPOINT and any proxy"));
    el_buffer_free(&page);
    el_buffer_free(url);
    *url = next;
    return ok;
}

static bool add_entry(el_repo_files *files, const el_json *entry, el_error *err)
{
    const el_json *lfs = el_json_get(entry, "lfs");
    const bool is_lfs = !el_json_is_nothing(lfs);
    const el_str path = el_json_str(el_json_get(entry, "path"));
    const el_str hash = el_json_str(el_json_get(is_lfs ? lfs : entry, "oid"));
    uint64_t size;
    if (!el_str_is(el_json_str(el_json_get(entry, "type")), "file") || !el_is_safe_path(path))
        return true;
    if (!el_json_unsigned(el_json_get(entry, "size"), &size) || size > INT64_MAX >> 20)
        return el_fail(err, ELIGO_ERR_NETWORK, "the hub lists %.*s without a size", EL_SHOW(path));
    /* A gated repository masks its hashes from those who may not read it. */
    const bool usable = el_is_hash(hash);
    return el_files_add(
        files,
        (el_repo_file){
            .path = path.data, .hash = usable ? hash.data : NULL, .size = size, .in_lfs = is_lfs},
        err);
}

bool el_remote_files(el_repo_files *files, const char **commit, el_http *http, const eligo_hub *hub,
                     const el_name *name, el_arena *arena, el_error *err)
{
    el_buffer url = {0};
    const el_json *json = NULL;
    el_putf(&url, "%s/api/models/%s/revision/", hub->endpoint, name->repository);
    el_put_url_part(&url, name->revision, "");
    bool ok = get_page(&json, http, &url, arena, err);
    const el_str sha = el_json_str(el_json_get(json, "sha"));
    *commit = sha.data;
    ok = ok && (el_is_hash(sha) || el_fail(err, ELIGO_ERR_NETWORK, "the hub names no commit"));

    el_buffer_cut(&url, 0);
    el_putf(&url, "%s/api/models/%s/tree/%s?recursive=true", hub->endpoint, name->repository,
            *commit);
    for (int pages = 0; ok && (url.size || url.failed); pages++) {
        ok = (pages < MAX_PAGES ||
              el_fail(err, ELIGO_ERR_NETWORK, "the list of files has over 100 pages")) &&
             get_page(&json, http, &url, arena, err);
        for (size_t i = 0; ok && i < el_json_size(json, EL_JSON_ARRAY); i++)
            ok = add_entry(files, &json->items[i], err);
    }
    el_buffer_free(&url);
    return ok;
}
