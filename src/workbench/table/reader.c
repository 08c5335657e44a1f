#include "workbench/table/reader.h"

bool tb_text_is_ready(const tb_table *table)
{
    return table->text.count || el_lines_ready(&table->text.lines);
}

double tb_text_fraction_done(const tb_table *table)
{
    const el_lines *lines = &table->text.lines;
    const uint64_t received = lines->bytes + (lines->raw.size - lines->at);
    if (!table->input.size || !received)
        return -1;
    /* The text may be unpacked or converted, so its bytes are not the file's. */
    return (double)table->text.bytes / (double)received * (double)table->input.consumed /
           (double)table->input.size;
}

const el_json *tb_new_record(el_json **members, el_arena *arena, size_t count)
{
    el_json *record = el_arena_new(arena, 1 + 2 * count, sizeof *record);
    if (!record)
        return NULL;
    *members = record + 1;
    *record = (el_json){.type = EL_JSON_OBJECT, .count = (uint32_t)count, .items = *members};
    return record;
}

bool tb_record_of(const el_json **record, el_arena *arena, const char *key, el_json value,
                  el_error *err)
{
    el_json *members;
    *record = tb_new_record(&members, arena, 1);
    if (!*record)
        return el_fail_memory(err);
    members[0] = el_json_of_str(el_str_of(key));
    members[1] = value;
    return true;
}

bool tb_set_row(tb_row *row, const el_json *value, el_error *err)
{
    if (value->type != EL_JSON_OBJECT)
        return tb_record_of(&row->record, &row->arena, "state", *value, err);
    row->record = value;
    return true;
}
