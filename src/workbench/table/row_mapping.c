#include "workbench/table/row_mapping.h"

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

bool tb_row_mapping_open(tb_table *t, const tb_row_mapping *mapping, const char *path,
                         const char *output, wb_observer observer, el_error *err)
{
    const tb_hints hints = {.columns = mapping->columns,
                            .column_count = mapping->count,
                            .delimiter = mapping->delimiter,
                            .output = output,
                            .observer = observer};
    if (!tb_open(t, path, hints, err))
        return false;
    if (mapping->delimiter && t->kind != TB_CSV)
        wb_notice(&observer, "--delimiter is ignored, since %s is no CSV file", t->name);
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
