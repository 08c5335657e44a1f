#include "workbench/finished.h"

#include <string.h>

#include "base/file.h"
#include "base/store.h"

bool wb_is_stream(const char *output)
{
    return strcmp(output, "-") == 0 ||
           (el_path_stat(output, NULL) != EL_PATH_MISSING && !el_path_is_regular(output));
}

bool wb_promises_another_format(const char *output)
{
    el_str endings = el_str_of(
        ".7z .arrow .avro .br .bz2 .db .doc .docx .dta .duckdb .feather .gz .h5 .htm .html .lz4 "
        ".npy .npz .numbers .ods .orc .parquet .pdf .pickle .pkl .pq .rar .rds .sav .sqlite "
        ".sqlite3 .tar .tgz .xls .xlsb .xlsm .xlsx .xml .xz .yaml .yml .zip .zst");
    const char *dot = strrchr(output, '.');
    while (dot && endings.size)
        if (el_str_equal_nocase(el_str_next(&endings, ' '), el_str_of(dot)))
            return true;
    return false;
}

const char *wb_target_of(const char *output, el_arena *arena)
{
    char name[256];
    const char *target = el_link_name(output, name) ? el_path_real(output, arena) : NULL;
    return target ? target : output;
}

static bool find_if_equal(bool *equal, const char *a, const char *b, el_error *err)
{
    uint64_t sizes[2], hashes[2] = {EL_HASH_START, EL_HASH_START};
    el_path_stat(a, &sizes[0]);
    el_path_stat(b, &sizes[1]);
    const bool ok = sizes[0] != sizes[1] || (el_hash_file(&hashes[0], a, UINT64_MAX, err) &&
                                             el_hash_file(&hashes[1], b, UINT64_MAX, err));
    *equal = sizes[0] == sizes[1] && hashes[0] == hashes[1];
    return ok;
}

/* The ending stays last, so that the file opens as before. */
static bool keep(const char *path, const wb_observer *observer, el_error *err)
{
    const char *dot = strrchr(el_path_name(path).data + 1, '.');
    const size_t stem = dot ? (size_t)(dot - path) : strlen(path);
    el_buffer kept = {0};
    size_t number = 1;
    do {
        el_buffer_cut(&kept, 0);
        el_putf(&kept, "%.*s.kept-%zu%s", (int)stem, path, number++, path + stem);
    } while (!kept.failed && el_path_stat(kept.data, NULL) != EL_PATH_MISSING);
    const bool ok = el_buffer_ok(&kept, err) && el_rename(path, kept.data, err);
    if (ok)
        wb_notice(observer, "%s may hold someone's edits, so it is kept as %s", path, kept.data);
    el_buffer_free(&kept);
    return ok;
}

bool wb_replace_finished(const char *partial, const char *output, bool is_untouched,
                         const wb_observer *observer, el_error *err)
{
    uint64_t size;
    el_path_stat(output, &size);
    bool may_go = is_untouched || !size;
    if (!may_go && !find_if_equal(&may_go, partial, output, err))
        return false;
    return (may_go || keep(output, observer, err)) && el_rename(partial, output, err);
}
