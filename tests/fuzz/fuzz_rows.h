/* Any file is a table whose rows are valid JSON, or is refused clearly. */
#ifndef FUZZ_ROWS_H
#define FUZZ_ROWS_H

#include <stdio.h>

#include "base/file.h"
#include "fuzz.h"
#include "workbench/table/table.h"

static inline void require_rows(el_str content, tb_reading reading)
{
    el_file *file;
    el_error err;
    tb_table table;
    char path[32];
    require(el_file_of_bytes(&file, content, &err));
    snprintf(path, sizeof path, "/proc/self/fd/%d", file->descriptor);
    bool ok = tb_open(&table, path, (tb_hints){.reading = reading}, &err);
    for (bool more = true; ok && more;) {
        tb_row row = {0};
        el_buffer json = {0};
        const el_json *again;
        ok = tb_next(&row, &table, &err);
        if ((more = ok && row.record)) {
            el_put_json(&json, row.record, EL_JSON_AS_READ);
            require(
                el_json_parse(&again, &row.arena, el_buffer_str(&json), ELIGO_ERR_FORMAT, &err));
        }
        el_buffer_free(&json);
        el_arena_free(&row.arena);
    }
    if (!ok)
        require_clear(&err);
    tb_close(&table);
    el_file_close(file);
}

#endif
