/* JSON Lines: a value on each line. */
#include "base/file.h"
#include "workbench/table/reader.h"

bool tb_is_named_json_lines(const char *path)
{
    return el_path_has_ending(path, ".jsonl") || el_path_has_ending(path, ".ndjson");
}

static bool recognise(const tb_clues *clues)
{
    return tb_is_named_json_lines(clues->path) || el_path_has_ending(clues->path, ".json") ||
           el_str_starts(clues->first_line, "{");
}

/* Consumes blank lines, and looks at the next. *line is NULL at the end. */
static bool peek_past_blanks(const tb_line **line, tb_text *text, el_error *err)
{
    while (tb_peek(line, text, 0, err)) {
        if (!*line || el_str_trim(el_str_of((*line)->text)).size)
            return true;
        tb_consume_lines(text, 1);
    }
    return false;
}

/* Keeps a malformed line as {"line": text}, so that the output loses nothing. `fault` is NULL if
 * there was no memory for it. */
static bool set_malformed(tb_row *row, el_str text, const char *fault, el_error *err)
{
    const el_str copy = {el_arena_copy(&row->arena, text), text.size};
    if (!copy.data || !fault)
        return el_fail_memory(err);
    row->fault = fault;
    return tb_record_of(&row->record, &row->arena, "line", el_json_of_str(copy), err);
}

static bool make_row(tb_row *row, const tb_line *line, el_error *err)
{
    const el_str text = {line->text, line->size};
    const el_json *value;
    row->line = line->number;
    if (line->damaged)
        return set_malformed(row, text, TB_DAMAGED, err);
    if (el_json_parse_records(&value, &row->arena, text, err))
        return tb_set_row(row, value, err);
    if (err->status != ELIGO_ERR_REQUEST)
        return false;
    const char *fault = el_arena_format(&row->arena, "it is not JSON: %s", err->message);
    return set_malformed(row, text, fault, err);
}

static bool next_row(tb_row *row, tb_table *t, el_error *err)
{
    const tb_line *line;
    if (!peek_past_blanks(&line, &t->text, err))
        return false;
    if (!line)
        return true;
    const bool ok = make_row(row, line, err);
    tb_consume_lines(&t->text, 1);
    return ok;
}

const tb_reader tb_json_lines_reader = {
    .kind = TB_LINES,
    .position = "line",
    .needs = TB_NEEDS_TEXT,
    .flags = "encoding",
    .recognise = recognise,
    .next = next_row,
    .is_ready = tb_text_is_ready,
    .fraction_done = tb_text_fraction_done,
};
