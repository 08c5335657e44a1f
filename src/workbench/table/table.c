#include "workbench/table/table.h"

#include <string.h>

#include "base/file.h"
#include "workbench/table/reader.h"

/* The first that recognises the input reads it. Those that do not read text come first, so that
 * their input is never opened as text. */
static const tb_reader *const readers[] = {
    &tb_folder_reader,    &tb_yaml_list_reader,  &tb_csv_reader,
    &tb_json_list_reader, &tb_json_lines_reader,
};

/* Opens the input as text, and consumes none of it. *first_line is empty if every line is blank. */
static bool open_text(tb_table *t, el_str *first_line, el_error *err)
{
    const tb_line *line;
    if (!el_lines_open(&t->text.lines, t->path, err))
        return false;
    for (size_t ahead = 0; !first_line->size; ahead++) {
        if (!tb_peek(&line, &t->text, ahead, err))
            return false;
        if (!line)
            break;
        *first_line = el_str_trim(el_str_of(line->text));
    }
    return true;
}

static const tb_reader *choose_reader(tb_table *t, el_error *err)
{
    tb_clues clues = {.path = t->path, .first_line = el_str_of("")};
    bool is_text_open = false;
    if (strcmp(t->path, "-") != 0)
        clues.is_folder = el_path_stat(t->path, &t->size) == EL_PATH_FOLDER;
    for (size_t i = 0; i < EL_COUNT(readers); i++) {
        if (readers[i]->reads_text && !is_text_open) {
            if (!open_text(t, &clues.first_line, err))
                return NULL;
            is_text_open = true;
        }
        if (readers[i]->recognise(&clues))
            return readers[i];
    }
    return &tb_csv_reader; /* any text is a table, if only of one column */
}

bool tb_open(tb_table *t, const char *path, tb_hints hints, el_error *err)
{
    *t = (tb_table){.path = path, .name = el_input_name(path)};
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
    return !reader->open || reader->open(t, &hints, err) || el_fail_input(err);
}

void tb_close(tb_table *t)
{
    if (t->reader && t->reader->close)
        t->reader->close(t);
    tb_text_close(&t->text);
    el_arena_free(&t->arena);
}

bool tb_next(tb_row *row, tb_table *t, el_error *err)
{
    *row = (tb_row){0};
    return t->reader->next(row, t, err);
}

bool tb_is_ready(const tb_table *t)
{
    return !t->reader->is_ready || t->reader->is_ready(t);
}

double tb_fraction_done(const tb_table *t)
{
    return t->reader->fraction_done(t);
}

bool tb_blame(const tb_table *t, const tb_row *row, el_error *err)
{
    return el_fail_in(err, "%s: %s %zu", t->name, t->reader->position, row->line);
}
