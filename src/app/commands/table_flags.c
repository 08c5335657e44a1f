#include "app/commands/table_flags.h"

#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/part_flags.h"

const cli_flag cli_table_flags[] = {
    {"columns", CLI_ONE_VALUE, "NAME[,NAME]", "those that make the state; by default all",
     .repeats = true},
    {"image-column", CLI_ONE_VALUE, "NAME", "one that holds a photo's path", .repeats = true},
    {"video-column", CLI_ONE_VALUE, "NAME", "one that holds a clip's path", .repeats = true},
    {"delimiter", CLI_ONE_VALUE, "CHARACTER",
     "between cells, or tab or none; by default it is found"},
    {"quotes", CLI_ONE_VALUE, "double|backslash|none",
     "how a cell holds a quote: \"\", \\\" or as it is"},
    {"encoding", CLI_ONE_VALUE, "NAME", "of text that is not Unicode, such as windows-1251 or gbk"},
    {"header-row", CLI_ONE_VALUE, "N", "the line with the columns' names; by default it is found"},
    {"no-header", CLI_SWITCH, "", "every line is a row, of \"column 1\", \"column 2\"..."},
    {"sheet", CLI_ONE_VALUE, "NAME",
     "of a workbook, or the list in a JSON object; by default the first"},
    {"limit", CLI_ONE_VALUE, "N", "read only the first N rows"},
    {"sample", CLI_ONE_VALUE, "N", "read only N rows, drawn at random"},
    {NULL}};

const cli_flag cli_label_flags[] = {
    {"labels", CLI_ONE_VALUE, "FILE",
     "for a decision log: a CSV file with \"id\" and a column per question"},
    {"folder", CLI_ONE_VALUE, "FOLDER", "where the files are that the column \"file\" names"},
    {"label-column", CLI_ONE_VALUE, "[QUESTION=]NAME",
     "holds a question's labels, if it lacks its id", .repeats = true},
    {"label-value", CLI_ONE_VALUE, "LABEL=ANSWER", "such as spam=yes, or =no for an empty cell",
     .repeats = true},
    {"tag-column", CLI_ONE_VALUE, "NAME",
     "lists the nouls that are yes, as in \"billing; urgent\""},
    {NULL}};

const cli_flag cli_asking_flags[] = {
    {"orders", CLI_ONE_VALUE, "N", "ask each choice in so many orders, and count the changes"},
    {NULL}};

static bool add_columns(tb_row_mapping *mapping, const cli_args *args, const char *flag,
                        el_error *err)
{
    const char *given;
    for (size_t i = 0; (given = cli_nth_value(args, flag, i)); i++) {
        if (!el_reserve(&mapping->columns, &mapping->capacity, mapping->count + 1,
                        sizeof *mapping->columns))
            return el_fail_memory(err);
        if (*given)
            mapping->columns[mapping->count++] = el_str_trim(el_str_of(given));
    }
    return true;
}

static bool read_delimiter(char *delimiter, const char *given, el_error *err)
{
    if (!given)
        return true;
    if (!strcmp(given, "tab") || !strcmp(given, "\\t"))
        *delimiter = '\t';
    else if (!strcmp(given, "none"))
        *delimiter = TB_NO_DELIMITER;
    else if (strlen(given) == 1 && !strchr("\"\r\n", *given))
        *delimiter = *given;
    return *delimiter || el_fail(err, ELIGO_ERR_ARGUMENT,
                                 "--delimiter takes one character, such as ';', or tab or none");
}

static bool read_reading(tb_reading *r, const cli_args *args, el_error *err)
{
    enum { MAX_ROWS = 1000000000, MAX_SAMPLE = 1000000 }; /* a sample is held in memory */
    const char *quotes = cli_value(args, "quotes");
    size_t index = 0;
    if (quotes && !el_is_listed(&index, "double, backslash, none", el_str_of(quotes)))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--quotes takes double, backslash or none");
    *r = (tb_reading){.quotes = quotes ? (tb_quotes)(TB_DOUBLE_QUOTES + index) : TB_ANY_QUOTES,
                      .encoding = cli_value(args, "encoding"),
                      .sheet = cli_value(args, "sheet"),
                      .no_header = cli_value(args, "no-header")};
    if (r->no_header && cli_value(args, "header-row"))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "give either --no-header or --header-row, not both");
    el_converter *converter = NULL;
    const bool is_known = !r->encoding || el_converter_open(&converter, r->encoding, err);
    el_converter_close(converter);
    return is_known && read_delimiter(&r->delimiter, cli_value(args, "delimiter"), err) &&
           cli_count(&r->header_row, args, "header-row", MAX_ROWS, err) &&
           cli_count(&r->limit, args, "limit", MAX_ROWS, err) &&
           cli_count(&r->sample, args, "sample", MAX_SAMPLE, err);
}

bool cli_read_row_mapping(tb_row_mapping *mapping, const cli_args *args, el_error *err)
{
    *mapping = (tb_row_mapping){0};
    mapping->folder = cli_value(args, "folder");
    const bool ok = read_reading(&mapping->reading, args, err) &&
                    cli_read_part(&mapping->part, args, err) &&
                    add_columns(mapping, args, "columns", err);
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

/* A value without '=' has an empty `from`. */
static bool read_renamings(const ev_renaming **out, size_t *count, const cli_args *args,
                           const char *flag, el_arena *arena, el_error *err)
{
    ev_renaming *all = el_arena_new(arena, args->flag_count, sizeof *all);
    for (const char *given; all && (given = cli_nth_value(args, flag, *count)); ++*count) {
        el_str rest = el_str_of(given);
        all[*count].from = strchr(given, '=') ? el_str_next(&rest, '=') : el_str_of("");
        all[*count].to = el_str_trim(rest);
        if (!strchr(given, '=') && strcmp(flag, "label-value") == 0)
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "--label-value takes LABEL=ANSWER, such as spam=yes");
    }
    *out = all;
    return all || el_fail_memory(err);
}

bool cli_read_suite_settings(ev_suite_settings *s, const cli_args *args, el_arena *arena,
                             el_error *err)
{
    ev_label_mapping *m = &s->label_mapping;
    s->labels = cli_value(args, "labels");
    m->tag_column = cli_value(args, "tag-column");
    return cli_read_row_mapping(&s->mapping, args, err) &&
           read_renamings(&m->columns, &m->column_count, args, "label-column", arena, err) &&
           read_renamings(&m->values, &m->value_count, args, "label-value", arena, err);
}
