#include "workbench/batch/journal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/system.h"

enum { VERSION = 2 }; /* version 1 differs in what binding.c hashes */
static const double SECONDS_BETWEEN_CHECKPOINTS = 1;

static const struct {
    const char *key, *change;
} hashes[BT_HASHES] = {{"input", "the input has"},
                       {"settings", "the questions, rules or flags have"},
                       {"decider", "the model or its settings have"},
                       {"done", "the input, or a file that it names, has"},
                       {"output", "the output has"}};

static bool read_checkpoint(bt_journal *j, el_error *err)
{
    el_buffer text = {0};
    const bool ok =
        el_read_file(&text, j->checkpoint_path.data, 16 << 20, err) &&
        el_json_parse(&j->earlier, &j->arena, el_buffer_str(&text), ELIGO_ERR_ARGUMENT, err) &&
        (el_member_number(j->earlier, "version") == 1 ||
         el_member_number(j->earlier, "version") == VERSION ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "it is of a later Eligo, or no note of `eligo batch`"));
    el_buffer_free(&text);
    return ok || el_fail_in(err, "%s", j->checkpoint_path.data);
}

bool bt_journal_open(bt_journal *j, const char *path, bool resume, el_error *err)
{
    uint64_t size;
    *j = (bt_journal){.path = path, .output.descriptor = -1};
    for (bt_hash i = 0; i < BT_HASHES; i++)
        j->hashes[i] = EL_HASH_START;
    if (strcmp(path, "-") == 0 ||
        (el_path_stat(path, &size) != EL_PATH_MISSING && !el_path_is_regular(path)))
        return !resume ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "--resume needs an output file, given with -o");
    el_putf(&j->checkpoint_path, "%s.resume", path);
    if (!el_buffer_ok(&j->checkpoint_path, err))
        return false;
    if (el_path_stat(j->checkpoint_path.data, NULL) == EL_PATH_MISSING)
        return !resume || !size ||
               el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s has no unfinished run to resume; without --resume it is written anew",
                       path);
    if (resume)
        return read_checkpoint(j, err);
    return !size || el_fail(err, ELIGO_ERR_ARGUMENT,
                            "%s holds an unfinished run; go on with --resume, or delete "
                            "it to start again",
                            path);
}

void bt_journal_close(bt_journal *j)
{
    if (j->path)
        el_output_close(&j->output);
    el_buffer_free(&j->checkpoint_path);
    bt_tally_free(&j->tally);
    el_arena_free(&j->arena);
}

uint64_t bt_rows_done(const bt_journal *j)
{
    uint64_t rows;
    return el_json_unsigned(el_json_get(j->earlier, "rows"), &rows) ? rows : 0;
}

bool bt_check_hash(const bt_journal *j, bt_hash hash, uint64_t value, el_error *err)
{
    char hex[17];
    snprintf(hex, sizeof hex, "%016" PRIx64, value);
    return !j->earlier || strcmp(el_member_text(j->earlier, hashes[hash].key), hex) == 0 ||
           el_fail(
               err, ELIGO_ERR_ARGUMENT,
               "%s changed since %s was begun, so it cannot be resumed; delete it to start again",
               hashes[hash].change, j->path);
}

/* The output is synced first, so that a checkpoint never counts rows that are not on the disk. */
static bool write_checkpoint(bt_journal *j, el_error *err)
{
    el_buffer out = {0};
    el_putf(&out, "{\"format\":\"eligo-resume\",\"version\":%d", VERSION);
    for (bt_hash i = 0; i < BT_HASHES; i++)
        el_putf(&out, ",\"%s\":\"%016" PRIx64 "\"", hashes[i].key, j->hashes[i]);
    el_put_member_count(&out, "bytes", j->output.size);
    el_put_member_count(&out, "rows", j->rows);
    el_put_member_count(&out, "failed", j->failed);
    bt_put_savings(&out, &j->savings);
    el_put(&out, ",\"counts\":");
    bt_put_tally(&out, &j->tally);
    el_put(&out, "}\n");
    const bool ok = el_buffer_ok(&out, err) && el_output_sync(&j->output, err) &&
                    el_replace_text(j->checkpoint_path.data, el_buffer_str(&out), err);
    el_buffer_free(&out);
    j->checkpoint_time = el_now();
    return ok;
}

bool bt_journal_start(bt_journal *j, el_error *err)
{
    uint64_t bytes;
    bool held;
    if (!j->checkpoint_path.size)
        return el_output_open(&j->output, j->path, err);
    el_json_unsigned(el_json_get(j->earlier, "bytes"), &bytes);
    el_json_unsigned(el_json_get(j->earlier, "failed"), &j->failed);
    bt_read_savings(&j->savings, j->earlier);
    bt_read_tally(&j->tally, el_json_get(j->earlier, "counts"));
    j->rows = bt_rows_done(j);
    return el_make_parents(j->path, err) && el_output_open(&j->output, j->path, err) &&
           el_output_try_lock(&j->output, &held, err) &&
           (held || el_fail(err, ELIGO_ERR_IO, "%s: another run is writing it", j->path)) &&
           el_hash_file(&j->hashes[BT_OUTPUT], j->path, bytes, err) &&
           bt_check_hash(j, BT_OUTPUT, j->hashes[BT_OUTPUT], err) &&
           el_output_cut(&j->output, bytes, err) && write_checkpoint(j, err);
}

bool bt_journal_write(bt_journal *j, el_buffer *text, el_error *err)
{
    if (!el_buffer_ok(text, err) || !el_output_write(&j->output, text->data, text->size, err))
        return false;
    j->hashes[BT_OUTPUT] = el_hash(j->hashes[BT_OUTPUT], text->data, text->size);
    el_buffer_cut(text, 0);
    return !j->checkpoint_path.size ||
           el_now() < j->checkpoint_time + SECONDS_BETWEEN_CHECKPOINTS || write_checkpoint(j, err);
}

bool bt_journal_end(bt_journal *j, bool complete, el_error *err)
{
    if (!j->checkpoint_path.size)
        return true;
    return complete ? el_output_sync(&j->output, err) && el_remove(j->checkpoint_path.data, err)
                    : write_checkpoint(j, err);
}
