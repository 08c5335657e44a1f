/* A run's mistakes as a table, in any format that a batch writes. */
#include "base/file.h"
#include "base/store.h"
#include "workbench/eval/report.h"
#include "workbench/table/receipt.h"
#include "workbench/table/writer.h"

/* A table of one column, "id", which the others are added to. Close the writer even after a
 * failure. */
static bool open_writer(tb_writer *w, tb_table *table, el_json header[3], const char *path,
                        el_error *err)
{
    header[1] = el_json_of_text("id");
    header[2] = el_json_of_text("");
    header[0] = el_json_of_members(header + 1, 1);
    *table = (tb_table){.kind = TB_SHEET, .plain_path = "", .header = header, .delimiter = ','};
    return tb_writer_open(w, table, path, false, err);
}

bool ev_check_mistakes_path(const char *path, el_error *err)
{
    tb_writer writer;
    tb_table table;
    el_json header[3];
    const bool ok =
        open_writer(&writer, &table, header, path, err) &&
        (!wb_is_stream(path) ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "%s: the mistakes need a regular file", path)) &&
        el_check_writable(path, err);
    tb_writer_close(&writer);
    return ok;
}

static void add_columns(tb_writer *w, const ev_mistake *m)
{
    tb_add_text(w, el_str_of("question"), "", m->question);
    tb_add_text(w, el_str_of("answer"), "", m->answer);
    tb_add_number(w, el_str_of("probability"), "", m->probability);
    tb_add_text(w, el_str_of("expected"), "", m->expected);
    tb_add_text(w, el_str_of("group"), "", m->group);
    tb_add_text(w, el_str_of("state"), "", m->state);
    tb_end_row(w);
}

static bool put_rows(tb_writer *w, const tb_table *table, const ev_run *run, el_error *err)
{
    size_t count;
    ev_mistake *mistakes = ev_list_mistakes(&count, run);
    if (!mistakes)
        return el_fail_memory(err);
    if (!w->json) {
        tb_begin_header(w, table);
        add_columns(w, &(ev_mistake){0});
    }
    for (size_t i = 0; i < count; i++) {
        const el_json members[] = {el_json_of_text("id"), el_json_of_str(mistakes[i].case_id)};
        const el_json record = el_json_of_members(members, 1);
        tb_begin_row(w, &(tb_row){.record = &record});
        add_columns(w, &mistakes[i]);
    }
    free(mistakes);
    return el_buffer_ok(&w->text, err);
}

/* People mark up such a table, so one that was edited is kept. */
static bool put_in_place(const tb_writer *w, const char *path, const wb_observer *observer,
                         el_arena *arena, el_error *err)
{
    const char *rows = el_arena_format(arena, "%s" WB_PARTIAL, path);
    const char *whole = w->pack ? el_arena_format(arena, "%s.packing", path) : rows;
    uint64_t hash = EL_HASH_START;
    return ((rows && whole) || el_fail_memory(err)) &&
           el_replace_text(rows, el_buffer_str(&w->text), err) &&
           (!w->pack || (el_remove(whole, err) && w->pack(rows, whole, observer, err) &&
                         el_remove(rows, err))) &&
           el_hash_file(&hash, whole, UINT64_MAX, err) &&
           wb_replace_finished(whole, path, tb_is_as_written(path), observer, err) &&
           tb_write_receipt(path, hash, NULL, err);
}

bool ev_save_mistakes(const char *path, const ev_run *run, const wb_observer *observer,
                      el_error *err)
{
    tb_writer writer;
    tb_table table;
    el_json header[3];
    el_arena arena = {0};
    const bool ok = open_writer(&writer, &table, header, path, err) &&
                    put_rows(&writer, &table, run, err) &&
                    put_in_place(&writer, wb_target_of(path, &arena), observer, &arena, err);
    el_arena_free(&arena);
    tb_writer_close(&writer);
    return ok;
}
