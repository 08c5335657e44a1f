#include "workbench/table/row_mapping.h"

#include <string.h>

#include "app/commands/ask_request.h"
#include "app/terminal/output.h"
#include "workbench/table/names.h"

const cli_flag tb_row_mapping_flags[] = {
    {"columns", CLI_ONE_VALUE, "NAME[,NAME]", "those that make the state; by default all",
     .repeats = true},
    {"image-column", CLI_ONE_VALUE, "NAME", "one that holds a photo's path", .repeats = true},
    {"video-column", CLI_ONE_VALUE, "NAME", "one that holds a clip's path", .repeats = true},
    {"delimiter", CLI_ONE_VALUE, "CHARACTER", "between cells, or \"tab\"; by default it is found"},
    {NULL}};

static bool add_columns(tb_row_mapping *mapping, const cli_args *args, const char *flag,
                        el_error *err)
{
    const char *given;
    for (size_t i = 0; (given = cli_nth_value(args, flag, i)); i++) {
        for (el_str rest = el_str_of(given); rest.size;) {
            if (!el_reserve(&mapping->columns, &mapping->capacity, mapping->count + 1,
                            sizeof *mapping->columns))
                return el_fail_memory(err);
            mapping->columns[mapping->count++] =
                el_str_next(&rest, strcmp(flag, "columns") == 0 ? ',' : '\n');
        }
    }
    return true;
}

static bool read_questions(tb_row_mapping *mapping, const cli_args *args, el_error *err)
{
    cli_request request = {0};
    const bool ok = cli_read_request_flags(&request, args, err);
    if (ok)
        el_put_json(&mapping->questions_json, request.questions, EL_JSON_AS_READ);
    cli_request_free(&request);
    return ok && el_buffer_ok(&mapping->questions_json, err) &&
           el_questions_parse(&mapping->question_set, el_buffer_str(&mapping->questions_json), err);
}

bool tb_row_mapping_read(tb_row_mapping *mapping, const cli_args *args, el_error *err)
{
    const char *delimiter = cli_value(args, "delimiter");
    *mapping = (tb_row_mapping){0};
    if (delimiter && (!strcmp(delimiter, "tab") || !strcmp(delimiter, "\\t")))
        delimiter = "\t";
    if (delimiter && (strlen(delimiter) != 1 || strchr("\"\r\n", *delimiter)))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--delimiter takes one character, such as ';', or \"tab\"");
    mapping->delimiter = *(delimiter ? delimiter : "");
    const bool ok = add_columns(mapping, args, "columns", err);
    mapping->state_count = mapping->count;
    return ok && add_columns(mapping, args, "image-column", err) &&
           add_columns(mapping, args, "video-column", err) &&
           (!cli_has_questions(args) || read_questions(mapping, args, err));
}

void tb_row_mapping_free(tb_row_mapping *mapping)
{
    el_buffer_free(&mapping->questions_json);
    el_request_free(&mapping->question_set);
    free(mapping->columns);
}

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
                         const char *output, el_error *err)
{
    const tb_hints hints = {.columns = mapping->columns,
                            .column_count = mapping->count,
                            .delimiter = mapping->delimiter,
                            .output = output,
                            .observer = {.notice = cli_notice}};
    if (!tb_open(t, path, hints, err))
        return false;
    if (t->header && !mapping->questions_json.size)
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
