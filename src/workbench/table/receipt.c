#include "workbench/table/receipt.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/store.h"

enum { VERSION = 1, MAX_BYTES = 1 << 20 };

/* NULL when out of memory. */
static const char *path_for(const char *table, el_arena *arena)
{
    const char *name = el_path_name(table).data;
    return el_arena_format(arena, "%.*s.%s.eligo", (int)(name - table), table, name);
}

bool tb_write_receipt(const char *table, uint64_t hash, const char *folder, el_error *err)
{
    el_arena arena = {0};
    el_buffer text = {0};
    const char *path = path_for(table, &arena);
    const char *absolute = folder ? el_path_real(folder, &arena) : NULL;
    el_putf(&text, "{\"format\":\"eligo-receipt\",\"version\":%d,\"hash\":\"%016" PRIx64 "\"",
            VERSION, hash);
    if (absolute)
        el_put_member_text(&text, "folder", absolute);
    el_put(&text, "}\n");
    const bool ok = (path || el_fail_memory(err)) && el_buffer_ok(&text, err) &&
                    el_replace_text(path, el_buffer_str(&text), err);
    el_buffer_free(&text);
    el_arena_free(&arena);
    return ok;
}

/* NULL if there is none that this release reads. */
static const el_json *read_receipt(const char *table, el_arena *arena)
{
    const char *path = path_for(table, arena);
    const el_json *receipt = NULL;
    el_buffer text = {0};
    el_error ignored;
    const bool ok =
        path && el_path_is_regular(path) && el_read_file(&text, path, MAX_BYTES, &ignored) &&
        el_json_parse(&receipt, arena, el_buffer_str(&text), ELIGO_ERR_FORMAT, &ignored);
    el_buffer_free(&text);
    return ok && el_member_number(receipt, "version") == VERSION ? receipt : NULL;
}

bool tb_is_as_written(const char *table)
{
    el_arena arena = {0};
    const el_json *receipt = read_receipt(table, &arena);
    uint64_t hash = EL_HASH_START;
    char hex[17];
    const bool ok = receipt && el_hash_file(&hash, table, UINT64_MAX, &(el_error){0});
    snprintf(hex, sizeof hex, "%016" PRIx64, hash);
    const bool same = ok && strcmp(el_member_text(receipt, "hash"), hex) == 0;
    el_arena_free(&arena);
    return same;
}

const char *tb_folder_on_receipt(const char *table, el_arena *arena)
{
    const char *folder = el_member_text(read_receipt(table, arena), "folder");
    return *folder ? folder : NULL;
}
