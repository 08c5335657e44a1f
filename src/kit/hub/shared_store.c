#include "kit/hub/shared_store.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/store.h"
#include "base/system.h"
#include "kit/hub/names.h"

enum { LARGEST_LIST = 16 << 20, LOCK_TRIES = 100 };

/* It is if anything is in doubt. */
static bool is_in_use(const eligo_hub *hub, const char *hash, const char *list_path,
                      el_arena *arena)
{
    el_buffer list = {0};
    bool used = !el_read_file(&list, list_path, LARGEST_LIST, &(el_error){0});
    for (el_str rest = el_buffer_str(&list); !used && rest.size;) {
        const el_str line = el_str_next(&rest, '\n');
        const char *link = el_arena_format(arena, "%s/%.*s", hub->cache, (int)line.size, line.data);
        char target[256];
        used = !link || (el_link_name(link, target) && strcmp(target, hash) == 0);
    }
    el_buffer_free(&list);
    return used;
}

bool el_sweep_shared_blob(uint64_t *freed, const eligo_hub *hub, const char *hash, el_arena *arena,
                          el_error *err)
{
    const char *blob = el_arena_format(arena, "%s/blobs/%.2s/%s", hub->cache, hash, hash);
    const char *list = blob ? el_arena_format(arena, "%s.refs", blob) : NULL;
    const char *lock_path = list ? el_arena_format(arena, "%s.lock", blob) : NULL;
    el_output lock = {.descriptor = -1};
    uint64_t size;
    if (!lock_path)
        return el_fail_memory(err);
    if (!el_is_hash(el_str_of(hash)) || el_path_stat(blob, &size) != EL_PATH_FILE)
        return true;
    bool held = false, ok = el_output_open(&lock, lock_path, err);
    for (int tries = 0; ok && !held && tries < LOCK_TRIES; tries++) {
        el_sleep(tries ? 0.1 : 0);
        ok = el_output_try_lock(&lock, &held, err);
    }
    if (held && !is_in_use(hub, hash, list, arena)) {
        ok = el_remove(blob, err) && el_remove(list, err);
        *freed += size;
    } else if (ok) {
        el_hub_notice(hub,
                      "a file of %" PRIu64
                      " MB stays in %s/blobs, since another repository may share it",
                      size / 1000000, hub->cache);
    }
    el_output_close(&lock);
    return ok;
}
