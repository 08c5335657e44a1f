/* A folder: a table whose one column, "file", has the path of each file below it. */
#include <string.h>

#include "base/file.h"
#include "base/store.h"
#include "workbench/finished.h"
#include "workbench/table/folder_file.h"
#include "workbench/table/reader.h"

typedef struct {
    el_json *files; /* paths relative to the folder, whose text is in the table's arena */
    size_t count, capacity, next;
} folder;

typedef struct {
    tb_table *table;
    const char *output; /* or NULL */
    size_t skipped[TB_FILE_KINDS];
    const char *examples[TB_FILE_KINDS];
} listing;

static bool recognise(const tb_clues *clues)
{
    return clues->is_folder;
}

#define BESIDE_OUTPUT ".resume, " WB_PARTIAL ", " WB_TAUGHT ", " WB_STUDENT

/* What a run adds to its output's name for a file that it keeps meanwhile, or "". */
static const char *added_ending(const char *relative)
{
    const char *dot = strrchr(relative, '.');
    return dot && el_is_listed(NULL, BESIDE_OUTPUT, el_str_of(dot)) ? dot : "";
}

/* Finds whether a file is the output, or such a file of its run. */
static bool find_if_output(bool *is_output, const listing *l, const char *relative, el_error *err)
{
    el_buffer path = {0}, output = {0};
    el_putf(&path, "%s/%s", l->table->path, relative);
    el_putf(&output, "%s%s", l->output ? l->output : "", added_ending(relative));
    const bool ok = el_buffer_ok(&path, err) && el_buffer_ok(&output, err);
    *is_output = ok && l->output && el_is_same_file(output.data, path.data);
    el_buffer_free(&output);
    el_buffer_free(&path);
    return ok;
}

/* A file with another name is the user's own, rather than what an earlier run wrote. */
static bool is_named_as_output(const char *relative)
{
    return *added_ending(relative) || el_path_has_ending(relative, ".csv") ||
           el_path_has_ending(relative, ".tsv") || el_path_has_ending(relative, ".jsonl") ||
           el_path_has_ending(relative, ".xlsx") || el_path_has_ending(relative, ".gz");
}

static bool list_file(void *context, const char *relative, el_error *err)
{
    listing *l = context;
    folder *f = l->table->state;
    bool is_output;
    if (!find_if_output(&is_output, l, relative, err))
        return false;
    if (is_output && strcmp(l->output, "-") != 0 && !is_named_as_output(relative))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s is one of the folder's files, and would be overwritten", l->output);
    if (is_output || el_path_has_ending(relative, ".eligo")) /* an output's receipt */
        return true;
    const tb_file_kind kind = tb_file_kind_of(relative);
    if (kind != TB_OWN_FILE && l->skipped[kind]++)
        return true;
    const char *copy = el_arena_copy(&l->table->arena, el_str_of(relative));
    if (!copy || !el_reserve(&f->files, &f->capacity, f->count + 1, sizeof *f->files))
        return el_fail_memory(err);
    l->examples[kind] = copy;
    if (kind == TB_OWN_FILE)
        f->files[f->count++] = el_json_of_str(el_str_of(copy));
    return true;
}

static void tell_of_skipped(const listing *l)
{
    static const char *const nouns[] = {[TB_HIDDEN_FILE] = "hidden or system file",
                                        [TB_SIDECAR] = "sidecar",
                                        [TB_THUMBNAIL] = "thumbnail"};
    el_buffer list = {0};
    for (tb_file_kind kind = TB_HIDDEN_FILE; kind < TB_FILE_KINDS; kind++) {
        const size_t count = l->skipped[kind];
        if (count)
            el_putf(&list, "%s%zu %s%s%.200s)", list.size ? ", " : "", count, nouns[kind],
                    count > 1 ? "s (such as " : " (", l->examples[kind]);
        l->table->skipped_files += count;
    }
    if (list.size)
        wb_notice(&l->table->observer, "%s: skipped %s", l->table->name, list.data);
    el_buffer_free(&list);
}

static bool open_folder(tb_table *t, const tb_hints *hints, el_error *err)
{
    const folder *f = t->state;
    listing l = {.table = t, .output = hints->output};
    if (!el_walk(t->path, true, list_file, &l, err))
        return false;
    tell_of_skipped(&l);
    if (!f->count)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s: the folder has no files", t->path);
    return tb_record_of(&t->header, &t->arena, TB_FILE_COLUMN, el_json_of_str(el_str_of("")), err);
}

static bool next_row(tb_row *row, tb_table *t, el_error *err)
{
    folder *f = t->state;
    if (f->next == f->count)
        return true;
    row->line = f->next + 1;
    return tb_record_of(&row->record, &row->arena, TB_FILE_COLUMN, f->files[f->next++], err);
}

static double fraction_done(const tb_table *t)
{
    const folder *f = t->state;
    return (double)f->next / (double)f->count;
}

static void close_folder(tb_table *t)
{
    folder *f = t->state;
    free(f->files);
}

const tb_reader tb_folder_reader = {
    .kind = TB_FOLDER,
    .position = "item",
    .flags = "encoding",
    .state_size = sizeof(folder),
    .recognise = recognise,
    .open = open_folder,
    .next = next_row,
    .fraction_done = fraction_done,
    .close = close_folder,
};

const el_json *tb_folder_file(const tb_table *t, size_t index)
{
    if (t->reader != &tb_folder_reader)
        return NULL;
    const folder *f = t->state;
    return index < f->count ? &f->files[index] : NULL;
}
