#include "kit/hub/pull.h"

#include <inttypes.h>
#include <string.h>

#include "base/model_folder.h"
#include "base/store.h"
#include "base/system.h"
#include "kit/hub/cache.h"
#include "kit/hub/checksum.h"
#include "kit/hub/remote.h"

/* One file's paths in the cache. */
typedef struct {
    const el_repo_file *listed;
    const char *link, *blob, *partial, *lock;
    bool linked, stored; /* a good copy is at `link`, or at `blob` */
    bool fetched;        /* by this pull, to `blob` */
} item;

/* A file that is no larger is fetched whole before the headers are checked. Of the others, the
 * start that is fetched grows until it has the header, which in GGUF holds the vocabulary. */
enum { SMALL_FILE = 8 << 20, FIRST_START = 1 << 20, LARGEST_START = 64 << 20 };

typedef struct {
    const eligo_hub *hub;
    const el_name *name;
    bool verify;
    el_purpose purpose;
    el_arena *arena;
    el_http *http;
    const char *commit, *folder, *snapshot;
    el_repo_files files;
    item *items;

    uint64_t done, total; /* bytes of the missing files: the finished ones, and all of them */
    const item *current;
    el_output partial;
} pull;

static bool report_progress(const pull *p, uint64_t done, el_error *err)
{
    const eligo_hub *hub = p->hub;
    return !hub->progress ||
           !hub->progress(hub->progress_context, p->name->given, done, p->total) ||
           el_fail(err, ELIGO_ERR_CANCELLED, "the download was cancelled");
}

/* ---- One file ---- */

static bool on_progress(el_get *get, el_error *err)
{
    const pull *p = get->context;
    return !p->total || report_progress(p, el_min(p->done + p->partial.size, p->total - 1), err);
}

static bool on_data(el_get *get, el_str bytes, el_error *err)
{
    pull *p = get->context;
    if (get->status == 200 && get->from) { /* the server does not resume */
        get->from = 0;
        if (!el_output_cut(&p->partial, 0, err))
            return false;
    }
    if (p->partial.size + bytes.size > p->current->listed->size) {
        el_output_cut(&p->partial, 0, &(el_error){0});
        return el_fail(err, ELIGO_ERR_NETWORK, "the hub sent more bytes than it lists");
    }
    if (get->end && p->partial.size >= get->end) /* nor does it stop */
        return el_fail(err, ELIGO_ERR_NETWORK, "the hub sent more bytes than were asked for");
    return el_output_write(&p->partial, bytes.data, bytes.size, err);
}

/* Brings the partial file up to `size` bytes, or a few more. */
static bool receive(pull *p, uint64_t size, el_error *err)
{
    const el_repo_file *listed = p->current->listed;
    el_buffer url = {0};
    el_putf(&url, "%s/%s/resolve/%s/", p->hub->endpoint, p->name->repository, p->commit);
    el_put_url_part(&url, listed->path, "/");
    bool ok = el_buffer_ok(&url, err);
    uint64_t furthest = p->partial.size;
    for (int failures = 0; ok && p->partial.size < size;) {
        el_get get = {.url = url.data,
                      .from = p->partial.size,
                      .end = size < listed->size ? size : 0,
                      .on_data = on_data,
                      .on_progress = on_progress,
                      .context = p};
        if (el_http_get(p->http, &get, err) && p->partial.size < size) {
            el_error_set(err, ELIGO_ERR_NETWORK, "the hub sent %" PRIu64 " of %" PRIu64 " bytes",
                         p->partial.size, listed->size);
            get.transient = true;
        }
        if (p->partial.size > furthest) /* progress resets the backoff */
            failures = 0;
        furthest = el_max(furthest, p->partial.size);
        ok = (p->partial.size >= size && err->status != ELIGO_ERR_CANCELLED) ||
             el_http_back_off(p->http, &get, &failures, err);
    }
    el_buffer_free(&url);
    return ok;
}

static bool download(pull *p, item *it, el_error *err)
{
    bool matches = false, ok = el_output_open(&p->partial, it->partial, err);
    p->current = it;
    /* If a resumed download fails its checksum, the old part may be at fault, so try once more from
     * the start. */
    for (int tries = p->partial.size ? 2 : 1; ok && !matches && tries; tries--)
        ok = receive(p, it->listed->size, err) && el_output_sync(&p->partial, err) &&
             el_check_file(&matches, it->partial, it->listed, err) &&
             (matches || el_output_cut(&p->partial, 0, err));
    const bool empty = !p->partial.size;
    el_output_close(&p->partial);
    p->partial.size = 0;
    if (!matches && empty)
        el_remove(it->partial, &(el_error){0});
    if (ok && !matches)
        return el_fail(err, ELIGO_ERR_NETWORK,
                       "the download fails its checksum and was discarded; try again");
    it->fetched = ok && el_rename(it->partial, it->blob, err);
    return it->fetched;
}

static bool is_good(bool *good, const pull *p, const char *path, const item *it, el_error *err)
{
    uint64_t size;
    *good = el_path_stat(path, &size) == EL_PATH_FILE && size == it->listed->size;
    return !*good || !p->verify || el_check_file(good, path, it->listed, err);
}

static bool wait_for_lock(const pull *p, el_output *lock, const item *it, el_error *err)
{
    bool held = false;
    if (!el_make_parents(it->lock, err) || !el_output_open(lock, it->lock, err))
        return false;
    for (int attempt = 0; el_output_try_lock(lock, &held, err) && !held; attempt++) {
        uint64_t their_bytes;
        if (attempt == 10)
            el_hub_notice(p->hub, "waiting for another download of %s", it->listed->path);
        el_path_stat(it->partial, &their_bytes);
        if (p->total && !report_progress(p, el_min(p->done + their_bytes, p->total - 1), err))
            return false;
        el_sleep(0.1);
    }
    return held;
}

static bool is_there(const item *it)
{
    return it->linked || it->stored || it->fetched;
}

static bool begin_download(pull *p, const item *it, uint64_t size, el_error *err)
{
    p->current = it;
    const bool ok = el_output_open(&p->partial, it->partial, err) && receive(p, size, err);
    el_output_close(&p->partial);
    p->partial.size = 0;
    return ok;
}

/* Gets at least the first `size` bytes of a file. */
static bool fetch(pull *p, item *it, uint64_t size, el_error *err)
{
    el_output lock = {.descriptor = -1};
    if (is_there(it))
        return true;
    const bool ok =
        wait_for_lock(p, &lock, it, err) && is_good(&it->stored, p, it->blob, it, err) &&
        (it->stored || is_good(&it->linked, p, it->link, it, err)) &&
        (is_there(it) ||
         (size < it->listed->size ? begin_download(p, it, size, err) : download(p, it, err)));
    el_output_close(&lock);
    p->done += is_there(it) ? it->listed->size : 0;
    return ok || el_fail_in(err, "%s", it->listed->path);
}

static bool copy_file(const char *to, const char *from, el_error *err)
{
    el_file *file = NULL;
    const bool ok = el_file_open(&file, from, err) &&
                    el_replace_text(to, (el_str){(const char *)file->data, file->size}, err);
    el_file_close(file);
    return ok;
}

/* Without symbolic links, the blob is moved into the snapshot. If it is gone, either a concurrent
 * pull has moved it there, or it went to another file with the same content, which is then
 * copied. */
static bool move_file(const pull *p, const item *it, el_error *err)
{
    if (el_rename(it->blob, it->link, err))
        return true;
    if (err->status != ELIGO_ERR_NOT_FOUND)
        return false;
    for (const item *twin = p->items; twin < p->items + p->files.count; twin++) {
        bool good = false;
        if (strcmp(twin->blob, it->blob) == 0 && !is_good(&good, p, twin->link, it, err))
            return false;
        if (good)
            return twin == it || copy_file(it->link, twin->link, err);
    }
    return false;
}

static bool link_file(const pull *p, const item *it, el_error *err)
{
    el_buffer target = {0};
    if (p->hub->no_links) { /* other snapshots may have links to a blob that was there before */
        const bool keeps_blob = it->stored && el_path_stat(it->blob, NULL) == EL_PATH_FILE;
        return el_make_parents(it->link, err) &&
               (keeps_blob ? copy_file(it->link, it->blob, err) : move_file(p, it, err));
    }
    el_put(&target, "../../");
    for (const char *c = it->listed->path; *c; c++)
        el_put(&target, *c == '/' ? "../" : "");
    el_putf(&target, "blobs/%s", it->listed->hash);
    const bool ok = el_buffer_ok(&target, err) &&
                    (el_replace_link(it->link, target.data, err) ||
                     (err->status == ELIGO_ERR_UNSUPPORTED && move_file(p, it, err)));
    el_buffer_free(&target);
    return ok;
}

/* ---- All files ---- */

static bool inspect_item(pull *p, item *it, const el_repo_file *listed, el_error *err)
{
    if (!listed->hash)
        return el_fail(err, ELIGO_ERR_NOT_FOUND,
                       "the hub gives no checksum for %s; for a gated model, accept its terms and "
                       "set HF_TOKEN",
                       listed->path);
    *it = (item){.listed = listed,
                 .link = el_arena_format(p->arena, "%s/%s", p->snapshot, listed->path),
                 .blob = el_arena_format(p->arena, "%s/blobs/%s", p->folder, listed->hash),
                 .partial =
                     el_arena_format(p->arena, "%s/blobs/%s.incomplete", p->folder, listed->hash),
                 .lock = el_arena_format(p->arena, "%s/.locks/%s/%s.lock", p->hub->cache,
                                         el_path_name(p->folder).data, listed->hash)};
    if (!it->link || !it->blob || !it->partial || !it->lock)
        return el_fail_memory(err);
    return is_good(&it->linked, p, it->link, it, err) &&
           (it->linked || is_good(&it->stored, p, it->blob, it, err));
}

static bool check_disk_space(pull *p, el_error *err)
{
    uint64_t needed = 0;
    for (const item *it = p->items; it < p->items + p->files.count; it++) {
        uint64_t have;
        if (it->linked || it->stored)
            continue;
        if (!el_make_parents(it->blob, err))
            return false;
        el_path_stat(it->partial, &have);
        p->total += it->listed->size;
        needed += it->listed->size - el_min(have, it->listed->size);
    }
    const uint64_t free_bytes = el_free_space(p->folder);
    return needed <= free_bytes ||
           el_fail(err, ELIGO_ERR_IO,
                   "the download needs %" PRIu64 " MB, but %s has %" PRIu64
                   " MB free; make room, or set HF_HOME to another disk",
                   needed / 1000000 + 1, p->hub->cache, free_bytes / 1000000);
}

/* ---- Before the weights ---- */

static bool check_starts(pull *p, uint64_t start, el_error *err)
{
    const char **sources = el_arena_new(p->arena, p->files.count, sizeof *sources);
    const char *scratch = el_arena_format(p->arena, "%s/.locks/%s/check-%" PRIu64, p->hub->cache,
                                          el_path_name(p->folder).data, (uint64_t)(el_now() * 1e9));
    if (!sources || !scratch)
        return el_fail_memory(err);
    for (size_t i = 0; i < p->files.count; i++) {
        const item *it = &p->items[i];
        sources[i] = it->linked ? it->link : is_there(it) ? it->blob : it->partial;
    }
    return el_preflight(&p->files, sources, start, scratch, p->purpose, p->arena, err);
}

static void discard(const pull *p)
{
    for (const item *it = p->items; it < p->items + p->files.count; it++)
        if (!it->linked && !it->stored)
            el_remove(it->fetched ? it->blob : it->partial, &(el_error){0});
    el_prune(p->folder);
}

/* Only a clear refusal stops the download. Any other fault is for opening the model to tell. */
static bool check_before_weights(pull *p, el_error *err)
{
    el_error verdict = {.status = ELIGO_ERR_FORMAT};
    if (!p->total || el_files_are_adapter(&p->files))
        return true;
    for (uint64_t start = FIRST_START; verdict.status == ELIGO_ERR_FORMAT && start <= LARGEST_START;
         start *= 4) {
        for (item *it = p->items; it < p->items + p->files.count; it++) {
            const bool in_part = el_has_header(it->listed) && it->listed->size > SMALL_FILE;
            if (!fetch(p, it, in_part ? start : UINT64_MAX, err))
                return false;
        }
        if (check_starts(p, start, &verdict))
            return true;
    }
    if (verdict.status != ELIGO_ERR_UNSUPPORTED)
        return true;
    discard(p);
    *err = verdict;
    return el_fail_in(err, "Eligo could not run it");
}

/* ---- After them ---- */

/* Links the blobs into the snapshot, and writes the ref. config.json comes last, because a folder
 * without it is never taken for a model. */
static bool publish(const pull *p, el_error *err)
{
    for (int last = 0; last < 2; last++)
        for (const item *it = p->items; it < p->items + p->files.count; it++)
            if (!it->linked && el_marks_model_folder(it->listed->path) == last &&
                !link_file(p, it, err))
                return false;
    const char *ref = el_arena_format(p->arena, "%s/refs/%s", p->folder, p->name->revision);
    if (!ref)
        return el_fail_memory(err);
    return strcmp(p->name->revision, p->commit) == 0 ||
           el_replace_text(ref, el_str_of(p->commit), err);
}

static bool pull_files(pull *p, el_error *err)
{
    const size_t count = p->files.count;
    p->folder = el_cache_folder(p->hub, p->name->repository, p->arena);
    p->snapshot =
        p->folder ? el_arena_format(p->arena, "%s/snapshots/%s", p->folder, p->commit) : NULL;
    p->items = el_arena_new(p->arena, count, sizeof *p->items);
    bool ok = (p->snapshot && p->items) || el_fail_memory(err);
    for (size_t i = 0; ok && i < count; i++)
        ok = inspect_item(p, &p->items[i], &p->files.items[i], err);
    ok = ok && check_disk_space(p, err) && check_before_weights(p, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = fetch(p, &p->items[i], UINT64_MAX, err);
    return ok && publish(p, err) && (!p->total || report_progress(p, p->total, err));
}

/* Chooses the files, and gives a name without a type the repository's own if it has no usual one.
 */
static bool choose_and_pull(pull *p, el_error *err)
{
    const el_str other = p->name->tag ? el_str_of("") : el_files_other_choice(&p->files);
    el_name name = *p->name;
    if (other.size) {
        name.tag = el_arena_copy(p->arena, other);
        if (!name.tag)
            return el_fail_memory(err);
        el_hub_notice(p->hub, "%s has no " EL_USUAL_TYPE " file, so it stands for %s",
                      name.repository, name.tag);
    }
    return el_files_choose(&p->files, &name, err) &&
           (pull_files(p, err) || el_fail_in(err, "cannot download %s", name.repository)) &&
           (!other.size || el_cache_note_type(p->folder, p->commit, name.tag, p->arena, err));
}

bool el_pull(const char **path, const eligo_hub *hub, const el_name *name, bool verify,
             el_purpose purpose, el_arena *arena, el_error *err)
{
    pull p = {.hub = hub, .name = name, .verify = verify, .purpose = purpose, .arena = arena};
    *err = (el_error){0};
    bool ok = el_http_open(&p.http, hub, err) &&
              (el_remote_files(&p.files, &p.commit, p.http, hub, name, arena, err) ||
               el_fail_in(err, "cannot download %s", name->repository)) &&
              choose_and_pull(&p, err);
    *path = ok ? el_files_entry(&p.files, p.snapshot, arena) : NULL;
    ok = ok && (*path || el_fail_memory(err));
    el_http_close(p.http);
    free(p.files.items);
    return ok;
}
