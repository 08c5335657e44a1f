/* How a row becomes a request. */
#ifndef TB_ROW_MAPPING_H
#define TB_ROW_MAPPING_H

#include "base/media/video_stream.h"
#include "kit/common/questions.h"
#include "workbench/table/names.h"
#include "workbench/table/table.h"

/* Settings, which belong to the caller. Zeroed, each row is a whole request. */
typedef struct {
    eligo_questions *question_set; /* NULL if each row has its own */

    /* The state's `state_count` columns, and then those of media. Until the table is opened, each
     * of the former may be a list such as "a, b". */
    el_str *columns;
    size_t state_count, count, capacity;
    tb_reading reading;
    el_video_part part; /* of each clip that a column or a folder gives */

    tb_name_index *left_out; /* columns that are no part of the state unless they are named */
    const char *folder;      /* if not NULL, each row stands for the file there that it names */
} tb_row_mapping;

/* Opens a table, splits the mapping's lists into an array that the table owns, and checks that it
 * has those columns. Close it even after a failure. */
bool tb_row_mapping_open(tb_table *table, tb_row_mapping *mapping, const char *path,
                         const char *output, wb_observer observer, el_error *err);

/* A row as a request. Zeroed, it can be freed. */
typedef struct {
    eligo_request *request;
    const el_json *state; /* NULL for null. It may point into the row */
    el_arena arena;
    /* Of the files that the row names, each only if the flag beside it was set. */
    bool hash_files;
    uint64_t files_hash;
    bool finds_outside_files;
    const char *outside_file; /* the first that is not below the table's folder, or NULL */
    const char *legacy_file;  /* a folder's, if it was taken for Windows-1252; otherwise NULL */
} tb_request;

/* A failure of these concerns only this row. Paths are relative to the table's folder. */
bool tb_request_of_row(tb_request *out, const tb_row_mapping *mapping, const tb_table *table,
                       const tb_row *row, el_error *err);
/* From a request in JSON, whose "images" and "videos" may be paths relative to the folder of
 * `base_file`. Its questions are `shared` if that is not NULL, and otherwise `questions`. */
bool tb_request_of_json(tb_request *out, const el_json *request, const eligo_questions *shared,
                        const el_json *questions, const char *base_file, el_error *err);
/* Which of a run's notices about rows have been given, since each comes once. Zero it at first. */
typedef struct {
    bool outside_file, legacy_file, questions, embedded_file;
} tb_warned;

/* `has_own_questions` is false if they are the mapping's, whose notices were given already. */
void tb_warn_about_request(tb_warned *warned, const tb_request *request, bool has_own_questions,
                           bool is_remote, const wb_observer *observer);

void tb_request_free(tb_request *request);

#endif
