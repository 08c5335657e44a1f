#include "workbench/batch/journal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/system.h"
#include "workbench/table/receipt.h"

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

static uint64_t size_of(const char *path)
{
    uint64_t size;
    el_path_stat(path, &size);
    return size;
}

static uint64_t earlier_count(const bt_journal *j, const char *key)
{
    uint64_t count;
    return el_json_unsigned(el_json_get(j->earlier, key), &count) ? count : 0;
}

/* The file with the earlier run's rows, or NULL if it has been deleted. */
static const char *find_earlier_rows(const bt_journal *j, const char *partial)
{
    if (!el_json_truthy(el_json_get(j->earlier, "partial")))
        return size_of(j->path) ? j->path : NULL;
    if (size_of(partial))
        return partial;
    /* It may have been killed after the rename, with only its checkpoint left to remove. */
    uint64_t hash = EL_HASH_START;
    el_error ignored;
    const bool was_renamed = size_of(j->path) == earlier_count(j, "bytes") &&
                             el_hash_file(&hash, j->path, UINT64_MAX, &ignored) &&
                             bt_check_hash(j, BT_OUTPUT, hash, &ignored);
    return was_renamed ? j->path : NULL;
}

/* Sets j->written if an earlier run left a file to go on with. One that did no row binds nothing.
 */
static bool take_up_earlier_run(bt_journal *j, const char *partial, bool resume, el_error *err)
{
    if (!read_checkpoint(j, err))
        return !resume && !size_of(j->path) && !size_of(partial);
    const char *rows = find_earlier_rows(j, partial);
    if (rows && bt_rows_done(j)) {
        j->written = rows;
        return resume || el_fail(err, ELIGO_ERR_ARGUMENT,
                                 "%s holds an unfinished run; go on with --resume, or delete it to "
                                 "start again",
                                 rows);
    }
    j->earlier = NULL;
    return true;
}

bool bt_journal_open(bt_journal *j, const char *path, wb_pack_fn *pack, bool resume, el_error *err)
{
    *j = (bt_journal){.path = path, .written = path, .pack = pack, .output.descriptor = -1};
    for (bt_hash i = 0; i < BT_HASHES; i++)
        j->hashes[i] = EL_HASH_START;
    if (el_path_stat(path, NULL) == EL_PATH_FOLDER && strcmp(path, "-") != 0)
        return el_check_writable(path, err);
    if (wb_is_stream(path) && pack)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s is no regular file, which a workbook or gzip output must be", path);
    if (wb_is_stream(path))
        return !resume ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "--resume needs an output file, given with -o");
    el_putf(&j->checkpoint_path, "%s.resume", path);
    j->path = wb_target_of(path, &j->arena);
    const char *partial = el_arena_format(&j->arena, "%s" WB_PARTIAL, j->path);
    if (!partial || j->checkpoint_path.failed)
        return el_fail_memory(err);
    j->written = pack || size_of(j->path) ? partial : j->path;
    if (el_path_stat(j->checkpoint_path.data, NULL) != EL_PATH_MISSING)
        return take_up_earlier_run(j, partial, resume, err);
    return !resume || !size_of(j->path) ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "%s has no unfinished run to resume; without --resume it is written anew", path);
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
    return earlier_count(j, "rows");
}

bool bt_check_hash(const bt_journal *j, bt_hash hash, uint64_t value, el_error *err)
{
    char hex[17];
    snprintf(hex, sizeof hex, "%016" PRIx64, value);
    return !j->earlier || strcmp(el_member_text(j->earlier, hashes[hash].key), hex) == 0 ||
           el_fail(
               err, ELIGO_ERR_ARGUMENT,
               "%s changed since %s was begun, so it cannot be resumed; delete it to start again",
               hashes[hash].change, j->written);
}

/* The output is synced first, so that a checkpoint never counts rows that are not on the disk. */
static bool write_checkpoint(bt_journal *j, el_error *err)
{
    el_buffer out = {0};
    el_putf(&out, "{\"format\":\"eligo-resume\",\"version\":%d", VERSION);
    for (bt_hash i = 0; i < BT_HASHES; i++)
        el_putf(&out, ",\"%s\":\"%016" PRIx64 "\"", hashes[i].key, j->hashes[i]);
    el_put_member_flag(&out, "partial", j->written != j->path);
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

static bool lock(el_output *file, const char *path, el_error *err)
{
    bool held;
    return el_output_open(file, path, err) && el_output_try_lock(file, &held, err) &&
           (held || el_fail(err, ELIGO_ERR_IO, "%s: another run is writing it", path));
}

/* What looks like a finished file may be the first rows of another run, so its lock is tried too.
 */
static bool open_for_rows(bt_journal *j, el_error *err)
{
    el_output finished = {.descriptor = -1};
    const bool replaces = j->written != j->path && size_of(j->path);
    const bool ok = el_make_parents(j->path, err) && (!replaces || lock(&finished, j->path, err)) &&
                    lock(&j->output, j->written, err);
    el_output_close(&finished);
    if (ok && replaces)
        el_copy_permissions(j->written, j->path);
    return ok;
}

bool bt_journal_start(bt_journal *j, el_error *err)
{
    const uint64_t bytes = earlier_count(j, "bytes");
    if (!j->checkpoint_path.size)
        return el_output_open(&j->output, j->path, err);
    j->failed = earlier_count(j, "failed");
    bt_read_savings(&j->savings, j->earlier);
    bt_read_tally(&j->tally, el_json_get(j->earlier, "counts"));
    j->rows = bt_rows_done(j);
    const bool ok = open_for_rows(j, err) &&
                    el_hash_file(&j->hashes[BT_OUTPUT], j->written, bytes, err) &&
                    bt_check_hash(j, BT_OUTPUT, j->hashes[BT_OUTPUT], err) &&
                    el_output_cut(&j->output, bytes, err) && write_checkpoint(j, err);
    j->checkpoint_time = -INFINITY; /* so that the first rows are counted at once */
    return ok;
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

bool bt_journal_stop(bt_journal *j, el_error *err)
{
    if (!j->checkpoint_path.size)
        return true;
    if (j->rows)
        return write_checkpoint(j, err);
    return el_remove(j->written, err) && el_remove(j->checkpoint_path.data, err);
}

/* Packs under a hidden name, and then renames. It leaves the partial file, and sets the output's
 * hash. */
static bool put_packed(bt_journal *j, const wb_observer *observer, el_error *err)
{
    const char *name = el_path_name(j->path).data;
    const char *packed =
        el_arena_format(&j->arena, "%.*s.%s.packing", (int)(name - j->path), j->path, name);
    el_output file = {.descriptor = -1};
    if (!packed)
        return el_fail_memory(err);
    j->hashes[BT_OUTPUT] = EL_HASH_START;
    bool ok = el_remove(packed, err) && el_output_open(&file, packed, err);
    if (ok)
        el_copy_permissions(packed, j->written);
    ok = ok && j->pack(j->written, packed, observer, err) && el_output_sync(&file, err) &&
         el_hash_file(&j->hashes[BT_OUTPUT], packed, UINT64_MAX, err);
    el_output_close(&file);
    if (ok && wb_replace_finished(packed, j->path, tb_is_as_written(j->path), observer, err))
        return true;
    el_remove(packed, &(el_error){0});
    return el_fail_in(err, "every row is answered, and --resume writes %s from them", j->path);
}

static bool put_in_place(bt_journal *j, const wb_observer *observer, el_error *err)
{
    if (j->pack)
        return put_packed(j, observer, err);
    return j->written == j->path ||
           wb_replace_finished(j->written, j->path, tb_is_as_written(j->path), observer, err);
}

/* After a kill at any step, the checkpoint is still there, and a resumed run does the rest. */
bool bt_journal_finish(bt_journal *j, const char *folder, const wb_observer *observer,
                       el_error *err)
{
    if (!j->checkpoint_path.size)
        return true;
    return write_checkpoint(j, err) && put_in_place(j, observer, err) &&
           tb_write_receipt(j->path, j->hashes[BT_OUTPUT], folder, err) &&
           el_remove(j->checkpoint_path.data, err) && (!j->pack || el_remove(j->written, err));
}
