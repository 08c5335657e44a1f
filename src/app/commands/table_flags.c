#include "app/commands/table_flags.h"

#include <string.h>

#include "app/commands/ask_request.h"

const cli_flag cli_table_flags[] = {
    {"columns", CLI_ONE_VALUE, "NAME[,NAME]", "those that make the state; by default all",
     .repeats = true},
    {"image-column", CLI_ONE_VALUE, "NAME", "one that holds a photo's path", .repeats = true},
    {"video-column", CLI_ONE_VALUE, "NAME", "one that holds a clip's path", .repeats = true},
    {"delimiter", CLI_ONE_VALUE, "CHARACTER", "between cells, or \"tab\"; by default it is found"},
    {NULL}};

const cli_flag cli_asking_flags[] = {
    {"labels", CLI_ONE_VALUE, "FILE",
     "for a decision log: a CSV file with \"id\" and a column per question"},
    {"folder", CLI_ONE_VALUE, "FOLDER", "where the files are that the column \"file\" names"},
    {"orders", CLI_ONE_VALUE, "N", "ask each choice in so many orders, and count the changes"},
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

bool cli_read_row_mapping(tb_row_mapping *mapping, const cli_args *args, el_error *err)
{
    const char *delimiter = cli_value(args, "delimiter");
    *mapping = (tb_row_mapping){0};
    if (delimiter && (!strcmp(delimiter, "tab") || !strcmp(delimiter, "\\t")))
        delimiter = "\t";
    if (delimiter && (strlen(delimiter) != 1 || strchr("\"\r\n", *delimiter)))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--delimiter takes one character, such as ';', or \"tab\"");
    mapping->delimiter = *(delimiter ? delimiter : "");
    mapping->folder = cli_value(args, "folder");
    const bool ok = add_columns(mapping, args, "columns", err);
    mapping->state_count = mapping->count;
    return ok && add_columns(mapping, args, "image-column", err) &&
           add_columns(mapping, args, "video-column", err) &&
           (!cli_has_questions(args) || cli_read_questions(&mapping->question_set, args, err));
}

void cli_row_mapping_free(tb_row_mapping *mapping)
{
    eligo_questions_free(mapping->question_set);
    free(mapping->columns);
}
