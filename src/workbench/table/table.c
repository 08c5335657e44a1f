#include "workbench/table/table.h"

#include <string.h>

#include "base/file.h"
#include "workbench/table/foreign.h"
#include "workbench/table/reader.h"

/* The first that recognises the input reads it. They are in the order of their needs. */
static const tb_reader *const readers[] = {
    &tb_folder_reader, &tb_yaml_list_reader, &tb_workbook_reader,
    &tb_csv_reader,    &tb_json_list_reader, &tb_json_lines_reader,
};

static bool refuse_foreign(const tb_table *t, const tb_foreign_format *format, el_error *err)
{
    return !format || el_fail(err, ELIGO_ERR_REQUEST, "%s: this is %s, and no table; %s", t->name,
                              format->name, format->advice);
}

/* Consumes the leading blank lines. *first_line is empty if there is no other. */
static bool open_text(tb_table *t, el_str *first_line, el_error *err)
{
    if (!refuse_foreign(t, tb_binary_format_of(el_buffer_str(&t->input.start)), err) ||
        !wb_input_lines(&t->text.lines, &t->input, t->reading.encoding, err))
        return false;
    if (el_path_has_ending(t->plain_path, ".json")) /* an export may be one line */
        t->text.lines.max_line_bytes = TB_MAX_DOCUMENT_BYTES;
    for (const tb_line *line; tb_peek(&line, &t->text, 0, err); tb_consume_lines(&t->text, 1)) {
        *first_line = el_str_trim(el_str_of(line ? line->text : ""));
        if (!line || first_line->size)
            return t->reading.no_header || refuse_foreign(t, tb_markup_of(*first_line), err);
    }
    return false;
}

static const tb_reader *choose_reader(tb_table *t, el_error *err)
{
    tb_clues clues = {.path = t->plain_path,
                      .is_folder = strcmp(t->path, "-") != 0 &&
                                   el_path_stat(t->path, NULL) == EL_PATH_FOLDER,
                      .table = t};
    for (size_t i = 0; i < EL_COUNT(readers); i++) {
        if (readers[i]->needs >= TB_NEEDS_BYTES && !clues.start.data) {
            if (!wb_input_open(&t->input, t->path, err))
                return NULL;
            clues.start = el_buffer_str(&t->input.start);
        }
        if (readers[i]->needs == TB_NEEDS_TEXT && !clues.first_line.data &&
            !open_text(t, &clues.first_line, err))
            return NULL;
        if (readers[i]->recognise(&clues))
            return readers[i];
    }
    return &tb_csv_reader; /* any text is a table, if only of one column */
}

static void say_what_is_ignored(const tb_table *t)
{
    static const char *const kinds[] = {[TB_CSV] = "a CSV file",
                                        [TB_SHEET] = "a workbook",
                                        [TB_LINES] = "JSON Lines",
                                        [TB_LIST] = "a JSON or YAML document",
                                        [TB_FOLDER] = "a folder"};
    const tb_reading *r = &t->reading;
    const struct {
        const char *name;
        bool is_given;
    } flags[] = {{"delimiter", r->delimiter},   {"quotes", r->quotes},
                 {"encoding", r->encoding},     {"sheet", r->sheet},
                 {"header-row", r->header_row}, {"no-header", r->no_header}};
    for (size_t i = 0; i < EL_COUNT(flags); i++)
        if (flags[i].is_given && !el_is_listed(NULL, t->reader->flags, el_str_of(flags[i].name)))
            wb_notice(&t->observer, "--%s is ignored, since %s is %s", flags[i].name, t->name,
                      kinds[t->kind]);
    if (r->encoding && t->reader->needs == TB_NEEDS_TEXT && !t->text.lines.converter &&
        !el_str_is_nocase((el_str){r->encoding, el_min(strlen(r->encoding), 3)}, "utf"))
        wb_notice(&t->observer, "--encoding is ignored, since %s has a byte-order mark", t->name);
}

bool tb_open(tb_table *t, const char *path, tb_hints hints, el_error *err)
{
    *t = (tb_table){.path = path,
                    .name = el_input_name(path),
                    .observer = hints.observer,
                    .reading = hints.reading};
    t->plain_path = wb_without_gz(path, &t->arena);
    if (!t->plain_path)
        return el_fail_memory(err);
    const tb_reader *reader = choose_reader(t, err);
    if (!reader)
        return el_fail_input(err);
    if (reader->state_size) {
        t->state = el_arena_new(&t->arena, 1, reader->state_size);
        if (!t->state)
            return el_fail_memory(err);
    }
    t->reader = reader;
    t->kind = reader->kind;
    say_what_is_ignored(t);
    const bool ok = !reader->open || reader->open(t, &hints, err);
    tb_tell_of_encoding(t);
    if (!ok || (t->reading.sample && !tb_draw_sample(t, err)))
        return el_fail_input(err);
    if (t->reading.sample)
        wb_notice(&t->observer, "%s: %zu of %zu rows are drawn at random", t->name, t->held_count,
                  t->rows_read);
    return true;
}

void tb_close(tb_table *t)
{
    if (t->reader && t->reader->close)
        t->reader->close(t);
    while (t->held_given < t->held_count)
        el_arena_free(&t->held[t->held_given++].arena);
    free(t->held);
    tb_text_close(&t->text);
    wb_input_close(&t->input);
    el_arena_free(&t->arena);
}

bool tb_blame(const tb_table *t, const tb_row *row, el_error *err)
{
    return el_fail_in(err, "%s: %s %zu", t->name, t->reader->position, row->line);
}
