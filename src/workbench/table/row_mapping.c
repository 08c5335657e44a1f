#include "workbench/table/row_mapping.h"

#include <string.h>

#include "workbench/table/names.h"

static bool refuse_column(const tb_table *t, el_str name, el_error *err)
{
    el_buffer names = {0};
    for (size_t i = 0; i < t->header->count; i++)
        el_putf(&names, "%s\"%.*s\"", i ? ", " : "", EL_SHOW(el_json_key(t->header, i)));
    el_error_set(err, ELIGO_ERR_ARGUMENT, "%s has no column \"%.*s\", only %.600s", t->name,
                 EL_SHOW(name), el_buffer_str(&names).data);
    el_buffer_free(&names);
    return false;
}

/* Only the table knows whether "What went wrong, if anything?" is one name or two. */
static bool split_lists(tb_row_mapping *mapping, tb_table *t, el_error *err)
{
    size_t commas = 0, count = 0;
    for (size_t i = 0; i < mapping->state_count; i++)
        for (size_t at = 0; at < mapping->columns[i].size; at++)
            commas += mapping->columns[i].data[at] == ',';
    if (!commas)
        return true;
    const el_json *first;
    if (!tb_first_record(&first, t, err))
        return false;
    tb_name_index names = {0};
    el_str *split = el_arena_new(&t->arena, mapping->count + commas, sizeof *split);
    const bool ok = split && tb_index_members(&names, first);
    for (size_t i = 0; ok && i < mapping->state_count; i++)
        for (el_str list = mapping->columns[i]; list.size;)
            split[count++] = tb_take_name(&list, &names);
    tb_name_index_free(&names);
    if (!ok)
        return el_fail_memory(err);
    const size_t media_count = mapping->count - mapping->state_count;
    memcpy(split + count, mapping->columns + mapping->state_count, media_count * sizeof *split);
    mapping->columns = split;
    mapping->state_count = count;
    mapping->count = count + media_count;
    return true;
}

bool tb_row_mapping_open(tb_table *t, tb_row_mapping *mapping, const char *path, const char *output,
                         wb_observer observer, el_error *err)
{
    const tb_hints hints = {.columns = mapping->columns,
                            .column_count = mapping->count,
                            .reading = mapping->reading,
                            .output = output,
                            .observer = observer};
    if (!tb_open(t, path, hints, err) || !split_lists(mapping, t, err))
        return false;
    const bool has_clips =
        t->kind == TB_FOLDER || mapping->folder || mapping->count > mapping->state_count;
    if (el_is_part(mapping->part) && !has_clips)
        wb_notice(&observer,
                  "--from and --to are ignored, since no --video-column or folder gives clips");
    if (t->header && !mapping->question_set)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "there is no question; give --questions FILE, --noul, --choice or --score");
    if (t->kind == TB_FOLDER && mapping->count)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "a folder has no columns: each file is a state, a photo or a clip");
    for (size_t i = 0; t->header && i < mapping->count; i++)
        if (tb_index_of(t->header, mapping->columns[i]) == SIZE_MAX)
            return refuse_column(t, mapping->columns[i], err);
    return true;
}
